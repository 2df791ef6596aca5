//! The files that a kubelet puts into every container.

use std::fs;
use std::io;
use std::path::Path;

use coracle_kubelet::host_names;
use coracle_object::Value;
use coracle_sandbox::{Mount, gateway};

use crate::node::Node;
use crate::pod::addresses;

/// Writes them into `folder`.
pub fn mounts(node: &Node, pod: &Value, spec: &Value, folder: &Path, termination_log: &Path) -> io::Result<Vec<Mount>> {
    let mut files = Vec::new();
    if let Some(target) = spec["terminationMessagePath"].as_str() {
        files.push((termination_log.to_owned(), target, String::new()));
    }
    if node.is_isolated() {
        files.push((folder.join("hosts"), "/etc/hosts", hosts(pod)));
        files.push((folder.join("resolv.conf"), "/etc/resolv.conf", resolv_conf(pod)));
        files.extend(name_service().map(|text| (folder.join("nsswitch.conf"), "/etc/nsswitch.conf", text)));
    }
    let mut mounts = Vec::new();
    for (source, target, text) in files {
        fs::write(&source, text)?;
        mounts.push(Mount { source, target: Path::new("/").join(target), is_read_only: false });
    }
    Ok(mounts)
}

fn hosts(pod: &Value) -> String {
    let mut text = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n".to_owned();
    let (name, full_name) = host_names(pod);
    let names = full_name.map_or(name.to_owned(), |full_name| format!("{full_name}\t{name}"));
    for address in addresses(pod) {
        text += &format!("{address}\t{names}\n");
    }
    for alias in pod["spec"]["hostAliases"].items() {
        text += &format!("{}\t{}\n", alias["ip"].str(), alias["hostnames"].strings().collect::<Vec<_>>().join("\t"));
    }
    text
}

fn resolv_conf(pod: &Value) -> String {
    let server = gateway(addresses(pod).first().is_some_and(|address| address.is_ipv6()));
    let own = format!("{}.svc.cluster.local svc.cluster.local cluster.local", pod.meta().namespace());
    let searches = [own.as_str()].into_iter().chain(pod["spec"]["dnsConfig"]["searches"].strings());
    format!("search {}\nnameserver {server}\noptions ndots:5\n", searches.collect::<Vec<_>>().join(" "))
}

/// The host's may hand names to its own resolver, past resolv.conf.
fn name_service() -> Option<String> {
    let own = fs::read_to_string("/etc/nsswitch.conf").ok()?;
    let others = own.lines().filter(|line| !line.trim_start().starts_with("hosts:"));
    Some(others.chain(["hosts: files dns\n"]).collect::<Vec<_>>().join("\n"))
}
