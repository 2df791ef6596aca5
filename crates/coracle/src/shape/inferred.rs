//! The shape of a cluster that was stored without a record of it, as its objects show it.

use std::net::{IpAddr, Ipv4Addr};

use coracle_controllers::{ClusterCidr, NodeGroups};
use coracle_object::ip::Cidr;
use coracle_object::resources::{self, CRON_JOBS, DAEMON_SETS, DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS};
use coracle_object::time::{SignedDuration, Timestamp};
use coracle_object::well_known::ROOT_CA;
use coracle_object::{Key, Value};

use super::record::Objects;
use super::{CLUSTER_CIDR, CONTROLLERS, LEGACY_APIS, NODES, Shape};

/// It leaves out what is `given`, and a new cluster has nothing to show.
pub(super) fn shape(objects: &impl Objects, given: &Shape) -> Shape {
    let mut shape = Shape::default();
    if objects.all(&resources::NAMESPACES).is_empty() {
        return shape;
    }
    let nodes = objects.all(&resources::NODES);
    let nodes = || nodes.iter().map(|node| &node.value);
    shape.set(NODES, NodeGroups::file_for(nodes()));
    if has_legacy_writes(objects) {
        shape.set(LEGACY_APIS, true);
    }
    // The objects only narrow these down.
    for (option, guess) in [(CONTROLLERS, controllers(objects)), (CLUSTER_CIDR, cluster_cidr(nodes()))] {
        if let Some(guess) = guess.filter(|_| given.get(option).is_null()) {
            tracing::warn!(
                "going by its objects, this cluster ran with --{option}={guess}; give the flag if it did not"
            );
            shape.set(option, guess);
        }
    }
    shape
}

/// `None` for all of them.
fn controllers(objects: &impl Objects) -> Option<String> {
    let has = |resource, name: &str| objects.all(resource).iter().any(|object| object.meta().name() == name);
    let makes_accounts = has(&resources::SERVICE_ACCOUNTS, "default");
    let publishes_authority = has(&resources::CONFIG_MAPS, ROOT_CA);
    // Upstream's own programs leave their Leases behind.
    let leases = objects.all(&resources::LEASES);
    let has_lease = |name| leases.iter().any(|lease| lease.meta().key() == Key::new("kube-system", name));
    let (upstream_manages, upstream_schedules) = (has_lease("kube-controller-manager"), has_lease("kube-scheduler"));
    let list = match (upstream_manages, upstream_schedules) {
        _ if !makes_accounts && !publishes_authority => "none",
        (true, true) => "none",
        (true, false) => "scheduler",
        (false, true) => "all,-scheduler",
        (false, false) if !makes_accounts => "all,-service-accounts",
        (false, false) => return None,
    };
    Some(list.to_owned())
}

/// The smallest block around the ranges that nodes were given, or `None` if the default has any of them.
fn cluster_cidr<'a>(nodes: impl Iterator<Item = &'a Value>) -> Option<String> {
    let was_allocated = |node: &&Value| {
        let sets_range = |entry: &Value| entry["fieldsV1"]["f:spec"].get("f:podCIDR").is_some();
        let mut entries = node["metadata"]["managedFields"].items().iter();
        entries.all(|entry| entry["manager"] == "kube-controller-manager" || !sets_range(entry))
    };
    let mut networks = Vec::new();
    for range in nodes.filter(was_allocated).filter_map(|node| Cidr::parse(node["spec"]["podCIDR"].str())) {
        match range.address {
            _ if ClusterCidr::default().overlaps(range) => return None,
            IpAddr::V4(network) => networks.push(network.to_bits()),
            IpAddr::V6(_) => {}
        }
    }
    let (first, last) = (*networks.iter().min()?, *networks.iter().max()?);
    let length = (first ^ last).leading_zeros().min(24) as u8;
    let block = Cidr { address: Ipv4Addr::from_bits(first).into(), length }.network().to_string();
    block.parse::<ClusterCidr>().is_ok().then_some(block)
}

fn has_legacy_writes(objects: &impl Objects) -> bool {
    let workloads = [&DEPLOYMENTS, &REPLICA_SETS, &DAEMON_SETS, &STATEFUL_SETS].map(|resource| objects.all(resource));
    let mut entries = workloads.iter().flatten().flat_map(|object| object.value["metadata"]["managedFields"].items());
    entries.any(|entry| ["extensions/v1beta1", "apps/v1beta1", "apps/v1beta2"].contains(&entry["apiVersion"].str()))
}

/// A CronJob from the future came with a snapshot that was taken after an advance.
pub(super) fn clock_offset(objects: &impl Objects, now: Timestamp) -> SignedDuration {
    let last_seen = |cron: &Value| cron["status"]["lastScheduleTime"].time().unwrap_or(cron.meta().created());
    let latest = objects.all(&CRON_JOBS).iter().map(|cron| last_seen(&cron.value)).max();
    latest.map(|time| crate::clock::lead(time, now)).unwrap_or_default()
}
