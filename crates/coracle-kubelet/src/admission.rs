//! A kubelet's own admission, as far as it needs no other Pod. A Pod that it rejects has failed for good.

use coracle_object::Value;
use coracle_object::text::quote;
use coracle_release::{Gate, Release};

use crate::Refusal;

/// What a kubelet allows without `--allowed-unsafe-sysctls`.
const SAFE_SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];

const TCP_TUNING_SYSCTLS: [&str; 2] = ["net.ipv4.tcp_notsent_lowat", "net.ipv4.tcp_slow_start_after_idle"];

/// `os` is the node's, such as `linux`, and `version` its `kubeletVersion`.
pub fn admission_refusal(pod: &Value, os: &str, version: &str) -> Option<Refusal> {
    let tunes_tcp = || version.parse().is_ok_and(|version| Release::of(version).has(Gate::TcpTuningSysctls));
    let is_safe = |name: &str| SAFE_SYSCTLS.contains(&name) || (TCP_TUNING_SYSCTLS.contains(&name) && tunes_tcp());
    let sysctls = pod.at("spec.securityContext.sysctls").items().iter();
    let mut names = sysctls.map(|sysctl| with_dots(sysctl["name"].str()));
    if let Some(name) = names.find(|name| !is_safe(name)) {
        return Some(Refusal::new("SysctlForbidden", format!("forbidden sysctl: {} not allowlisted", quote(&name))));
    }
    if pod.meta().label("kubernetes.io/os").is_some_and(|label| label != os) {
        let message = "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label";
        return Some(Refusal::new("PodOSSelectorNodeLabelDoesNotMatch", message));
    }
    let wanted = pod.at("spec.os.name").as_str().filter(|wanted| *wanted != os);
    wanted.map(|_| Refusal::new("PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"))
}

/// A name whose first separator is a slash has its dots and slashes swapped.
fn with_dots(name: &str) -> String {
    if name.chars().find(|character| matches!(character, '.' | '/')) != Some('/') {
        return name.to_owned();
    }
    name.split('/').map(|part| part.replace('.', "/")).collect::<Vec<_>>().join(".")
}
