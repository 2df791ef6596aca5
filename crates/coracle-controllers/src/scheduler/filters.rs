//! The reasons why a Pod cannot go on a node, in the order in which upstream looks for them.

use std::sync::LazyLock;

use coracle_object::well_known::UNSCHEDULABLE;
use coracle_object::{Str, Value, value};

use super::cache::Cache;
use super::exclusive::disks_collide;
use super::node_info::NodeInfo;
use super::pending_pod::PendingPod;
use super::rejection::{News, Rejection};
use crate::placement::{NO_SCHEDULE, bars};

const CLAIM_IN_USE: &str =
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod";

static CORDON: LazyLock<Value> = LazyLock::new(|| value!({ "key": UNSCHEDULABLE, "effect": NO_SCHEDULE }));

pub fn rejection(pod: &PendingPod, node: &NodeInfo, cache: &Cache) -> Option<Rejection> {
    unwelcome(pod, node)
        .or_else(|| host_ports(pod, node))
        .or_else(|| resources(pod, node))
        .or_else(|| exclusive_volumes(pod, node, cache))
        .or_else(|| volumes(pod, node))
        .or_else(|| pod.spread.rejection(node, cache))
        .or_else(|| pod.pod_affinity.rejection(node, cache))
        .or_else(|| Some(Rejection::unsuited(pod.devices.conflict(&node.node)?).until(News::DEVICES)))
}

fn unwelcome(pod: &PendingPod, node: &NodeInfo) -> Option<Rejection> {
    if node.is_cordoned && bars(&CORDON, pod.spec) {
        Some(Rejection::unsuited("node(s) were unschedulable"))
    } else if node.taints.iter().any(|taint| bars(taint, pod.spec)) {
        Some(Rejection::unsuited("node(s) had untolerated taint(s)"))
    } else {
        let is_admitted = pod.affinity.admits(&node.node);
        (!is_admitted).then(|| Rejection::unsuited("node(s) didn't match Pod's node affinity/selector"))
    }
}

fn host_ports(pod: &PendingPod, node: &NodeInfo) -> Option<Rejection> {
    let is_taken = pod.pod_info.ports.iter().any(|wanted| node.ports.iter().any(|used| used.collides_with(wanted)));
    is_taken.then(|| Rejection::crowded("node(s) didn't have free ports for the requested pod ports"))
}

fn resources(pod: &PendingPod, node: &NodeInfo) -> Option<Rejection> {
    let (wanted, taken, there) = (&pod.pod_info.requests, &node.requested, &node.allocatable);
    let (mut reasons, mut is_crowded) = (Vec::new(), true);
    if node.pod_infos.len() as i128 >= node.most_pods {
        reasons.push(Str::from_static_str("Too many pods"));
    }
    let mut check = |wanted: i128, taken: i128, there: i128, reason: &dyn Fn() -> Str| {
        if wanted > 0 && wanted + taken > there {
            reasons.push(reason());
            is_crowded &= wanted <= there;
        }
    };
    check(wanted.cpu, taken.cpu, there.cpu, &|| Str::from_static_str("Insufficient cpu"));
    check(wanted.memory, taken.memory, there.memory, &|| Str::from_static_str("Insufficient memory"));
    for (name, amount) in wanted.others.iter().filter(|(name, _)| !pod.devices.provide(name, &node.node)) {
        check(*amount, taken.other(name), there.other(name), &|| format!("Insufficient {name}").into());
    }
    let remedy = if is_crowded { News::ROOM } else { News::default() };
    (!reasons.is_empty()).then_some(Rejection { reasons, is_crowded, remedy })
}

fn exclusive_volumes(pod: &PendingPod, node: &NodeInfo, cache: &Cache) -> Option<Rejection> {
    let used = || node.pod_infos.values().flat_map(|pod_info| &pod_info.disks);
    if pod.pod_info.disks.iter().any(|wanted| used().any(|used| disks_collide(wanted, used))) {
        return Some(Rejection::crowded("node(s) had no available disk"));
    }
    pod.storage.for_one_pod.iter().any(|claim| cache.is_claim_in_use(claim)).then(|| Rejection::crowded(CLAIM_IN_USE))
}

fn volumes(pod: &PendingPod, node: &NodeInfo) -> Option<Rejection> {
    if pod.pod_info.claims.is_empty() {
        return None;
    }
    if pod.storage.lacks_driver(&node.node) {
        let reasons = vec![Str::from_static_str("CSI driver is not installed on the node")];
        return Some(Rejection { reasons, is_crowded: false, remedy: News::STORAGE });
    }
    if pod.storage.exceeds_limit(&node.name, node.pod_infos.values().flat_map(|pod_info| &pod_info.claims)) {
        return Some(Rejection::crowded("node(s) exceed max volume count").until(News::STORAGE));
    }
    let reasons: Vec<_> = pod.storage.conflicts(&node.node).into_iter().map(Str::from_static_str).collect();
    (!reasons.is_empty()).then_some(Rejection { reasons, is_crowded: false, remedy: News::STORAGE })
}
