//! A container without namespaces. Its volumes are links in a private folder, to which its arguments and variables
//! are made to point, and every address that it is told is the host's loopback.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use coracle_object::text::to_base64;
use coracle_object::{Value, value};
use coracle_sandbox::{Command, Mount};

use crate::node::Node;
use crate::services::is_api_server;

const TOKEN: &str = "var/run/secrets/kubernetes.io/serviceaccount/token";

pub struct PlainRoot {
    root: String,
    mount_paths: Vec<String>,
}

/// A made-up address must not be dialled from the host, where it may be a stranger's.
pub fn move_to_loopback(node: &Node, pod: &mut Value, services: &mut [Value]) {
    for field in ["podIP", "hostIP"] {
        pod["status"].set(field, "127.0.0.1");
        pod["status"].set(&format!("{field}s"), value!([{ "ip": "127.0.0.1" }]));
    }
    for service in services.iter_mut().filter(|service| !matches!(service["spec"]["clusterIP"].str(), "" | "None")) {
        let is_api_server = is_api_server(&service.meta().key());
        let host = if is_api_server { node.api_address.ip().to_string() } else { "127.0.0.1".to_owned() };
        service["spec"].set("clusterIP", host);
        for port in service["spec"]["ports"].items_mut() {
            let target = if is_api_server { Some(node.api_address.port().into()) } else { port["targetPort"].as_int() };
            port.set("port", target.unwrap_or(port["port"].int()));
        }
    }
}

fn is_part_of_name(character: char) -> bool {
    character.is_alphanumeric() || "._-".contains(character)
}

impl PlainRoot {
    pub fn make(
        node: &Node,
        pod: &Value,
        folder: &Path,
        mounts: &[Mount],
        main: &mut Command,
    ) -> io::Result<PlainRoot> {
        let root = folder.join("root");
        let mut mounts: Vec<_> = mounts.iter().collect();
        mounts.sort_by_key(|mount| mount.target.components().count());
        fs::create_dir(&root)?;
        for mount in &mounts {
            link(node, &mount.source, &inside(&root, &mount.target))?;
        }
        let mount_paths = mounts.iter().map(|mount| mount.target.to_string_lossy().into_owned()).collect();
        let plain = PlainRoot { root: root.to_string_lossy().into_owned(), mount_paths };

        for text in main.words.iter_mut().skip(1).chain(main.variables.values_mut()) {
            *text = plain.replace_paths(text);
        }
        let is_mounted = mounts.iter().any(|mount| main.directory.starts_with(&mount.target));
        if is_mounted || main.directory == Path::new("/") || !main.directory.is_dir() {
            main.directory = inside(&root, &main.directory);
            make_folder(node, &main.directory)?;
        }
        // kubebuilder looks for a webhook's certificate under the temporary folder.
        let (temporary, kubeconfig_file) = (root.join("tmp"), folder.join("kubeconfig"));
        make_folder(node, &temporary)?;
        fs::write(&kubeconfig_file, kubeconfig(node, pod, &root.join(TOKEN)).to_string())?;
        for (name, path) in [("TMPDIR", temporary), ("KUBECONFIG", kubeconfig_file)] {
            main.variables.entry(name.to_owned()).or_insert_with(|| path.to_string_lossy().into_owned());
        }
        if let Some(home) = main.variables.get_mut("HOME").filter(|home| *home == "/") {
            home.clone_from(&plain.root);
        }
        Ok(plain)
    }

    /// Wherever a path begins that is a mount path or lies under one.
    pub fn replace_paths(&self, text: &str) -> String {
        let mut replaced = String::new();
        for (index, character) in text.char_indices() {
            let (before, rest) = text.split_at(index);
            let goes_on = before.ends_with(|last| last == '/' || is_part_of_name(last)) && !before.ends_with("://");
            let is_next =
                |path: &String| rest.strip_prefix(path).is_some_and(|rest| !rest.starts_with(is_part_of_name));
            if character == '/' && !goes_on && self.mount_paths.iter().any(is_next) {
                replaced += &self.root;
            }
            replaced.push(character);
        }
        replaced
    }
}

/// `..` leads no higher than the root.
fn inside(root: &Path, path: &Path) -> PathBuf {
    let mut names = PathBuf::new();
    for name in path.iter().filter(|name| *name != "/") {
        match name == ".." {
            true => _ = names.pop(),
            false => names.push(name),
        }
    }
    root.join(names)
}

/// A program may have left a link in a volume, which must not lead this out of the sandbox's folder.
fn make_folder(node: &Node, folder: &Path) -> io::Result<()> {
    let existing = folder.ancestors().find_map(|existing| existing.canonicalize().ok());
    match existing.is_some_and(|existing| existing.starts_with(node.sandbox.folder())) {
        true => fs::create_dir_all(folder),
        false => Err(io::Error::other(format!("{folder:?} leads out of its volume"))),
    }
}

fn link(node: &Node, source: &Path, place: &Path) -> io::Result<()> {
    make_folder(node, place.parent().unwrap_or(place))?;
    // In another volume, an earlier run has made it already.
    _ = fs::remove_file(place);
    symlink(source, place)
}

/// Without a token, as in a Pod that mounts none, it is anonymous.
fn kubeconfig(node: &Node, pod: &Value, token: &Path) -> Value {
    let cluster = value!({
        "server": format!("https://{}", node.api_address),
        "certificate-authority-data": to_base64(&node.root_ca_pem),
    });
    let user = value!({ "tokenFile": token.exists().then(|| token.to_string_lossy().into_owned()) });
    let context = value!({ "cluster": "pod", "user": "pod", "namespace": pod.meta().namespace() });
    value!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "pod",
        "clusters": [{ "name": "pod", "cluster": cluster }],
        "users": [{ "name": "pod", "user": user }],
        "contexts": [{ "name": "pod", "context": context }],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_mount_paths_are_replaced_and_each_once() {
        let plain = PlainRoot { root: "/r".into(), mount_paths: vec!["/etc/app".into(), "/etc/app/tls".into()] };
        for (text, replaced) in [
            ("--config=/etc/app/a.yaml,/etc/app", "--config=/r/etc/app/a.yaml,/r/etc/app"),
            ("cat '/etc/app/tls/key' file:///etc/app", "cat '/r/etc/app/tls/key' file:///r/etc/app"),
            ("/etc/apple /usr/etc/app http://host/etc/app é", "/etc/apple /usr/etc/app http://host/etc/app é"),
        ] {
            assert_eq!(plain.replace_paths(text), replaced);
        }
        assert_eq!(inside(Path::new("/r"), Path::new("/a/../../b")), Path::new("/r/b"));
    }
}
