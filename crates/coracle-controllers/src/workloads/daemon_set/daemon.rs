//! A DaemonSet's Pod: it tolerates a node's troubles, and the scheduler is given only one node to choose from.

use coracle_object::well_known::REVISION_LABEL;
use coracle_object::{Value, value};

use crate::cluster::Item;
use crate::placement::{NO_EXECUTE, NO_SCHEDULE, REQUIRED_TERMS, pinned_node};
use crate::pod::Pod;
use crate::workloads::template::pod_from;

pub const GENERATION_LABEL: &str = "pod-template-generation";

const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", NO_EXECUTE),
    ("unreachable", NO_EXECUTE),
    ("disk-pressure", NO_SCHEDULE),
    ("memory-pressure", NO_SCHEDULE),
    ("pid-pressure", NO_SCHEDULE),
    ("unschedulable", NO_SCHEDULE),
];

pub fn prototype(set: &Item, hash: &str) -> Value {
    let mut pod = pod_from(&set["spec"]["template"], set);
    pod["metadata"]["labels"].set(REVISION_LABEL, hash);
    pod["metadata"]["labels"].set(GENERATION_LABEL, set.meta().annotation("deprecated.daemonset.template.generation"));
    let network = pod["spec"]["hostNetwork"].bool().then_some(("network-unavailable", NO_SCHEDULE));
    let tolerations = pod["spec"]["tolerations"].items_mut();
    for (trouble, effect) in TOLERATED.into_iter().chain(network) {
        let forever =
            value!({ "key": format!("node.kubernetes.io/{trouble}"), "operator": "Exists", "effect": effect });
        match tolerations
            .iter_mut()
            .find(|own| ["key", "operator", "effect"].iter().all(|&field| own[field] == forever[field]))
        {
            Some(own) => *own = forever,
            None => tolerations.push(forever),
        }
    }
    pod
}

pub fn for_node(prototype: &Value, node: &str) -> Value {
    let mut pod = prototype.clone();
    let terms = value!([{ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": [node] }] }]);
    pod["spec"].set_at(REQUIRED_TERMS, terms);
    pod
}

/// The node that a Pod is on or is meant for, or "".
pub fn target(pod: &Item) -> &str {
    if Pod(pod).is_bound() { Pod(pod).node() } else { pinned_node(&pod["spec"]).unwrap_or_default() }
}
