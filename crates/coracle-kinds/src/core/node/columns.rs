//! What `kubectl get nodes` shows.

use std::collections::BTreeSet;

use coracle_object::Value;

use crate::table::{AGE, Column, NAME, or_none};

pub(super) const COLUMNS: &[Column] = &[
    NAME,
    Column::string("Status", "Whether the node is ready, and takes new Pods.", |node, _| status(node)),
    Column::string("Roles", "The roles that the node's labels give it.", |node, _| roles(node)),
    AGE,
    Column::string("Version", "The kubelet's version.", |node, _| {
        node.at("status.nodeInfo.kubeletVersion").str().into()
    }),
    Column::string("Internal-IP", "The first address inside the cluster.", |node, _| address(node, "InternalIP"))
        .wide(),
    Column::string("External-IP", "The first address outside the cluster.", |node, _| address(node, "ExternalIP"))
        .wide(),
    Column::string("OS-Image", "The operating system.", |node, _| reported(node, "osImage")).wide(),
    Column::string("Kernel-Version", "The kernel's version.", |node, _| reported(node, "kernelVersion")).wide(),
    Column::string("Container-Runtime", "The runtime and its version.", |node, _| {
        reported(node, "containerRuntimeVersion")
    })
    .wide(),
];

fn status(node: &Value) -> Value {
    let readiness = match node.at("status.conditions").items().iter().rfind(|condition| condition["type"] == "Ready") {
        Some(ready) if ready["status"] == "True" => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    };
    format!("{readiness}{}", if node.at("spec.unschedulable").bool() { ",SchedulingDisabled" } else { "" }).into()
}

fn roles(node: &Value) -> Value {
    let labels = node.at("metadata.labels");
    let named = labels.map().keys().filter_map(|key| key.strip_prefix("node-role.kubernetes.io/"));
    let roles: BTreeSet<_> =
        named.chain([labels["kubernetes.io/role"].str()]).filter(|role| !role.is_empty()).collect();
    or_none(Vec::from_iter(roles).join(","))
}

fn address(node: &Value, kind: &str) -> Value {
    let found = node.at("status.addresses").items().iter().find(|address| address["type"] == kind);
    found.map_or("<none>", |found| found["address"].str()).into()
}

fn reported(node: &Value, field: &str) -> Value {
    Some(node["status"]["nodeInfo"][field].str()).filter(|text| !text.is_empty()).unwrap_or("<unknown>").into()
}
