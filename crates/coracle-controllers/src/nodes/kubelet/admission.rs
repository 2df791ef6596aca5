//! The Pods that each simulated node has admitted, and whether one more fits.
//!
//! A Pod is booked as it is planned, so that two which come together cannot both have the last of something.

use coracle_kubelet::{Refusal, admission_refusal};
use coracle_object::{Str, pods};
use rustc_hash::FxHashMap;

use super::has_sandbox;
use crate::cluster::{Change, Cluster, Item};
use crate::placement::{Affinity, NO_EXECUTE, tolerates_all};
use crate::pod::Pod;
use crate::scheduler::amounts::Amounts;
use crate::scheduler::exclusive::HostPort;
use crate::scheduler::pod_info::{PodInfo, may_be_resized};
use crate::volumes::attach_detach::FAILED_ATTACH;
use crate::volumes::single_node;

#[derive(Default)]
pub struct Admitted {
    /// By UID.
    pods: FxHashMap<Str, Booking>,
    /// By name.
    nodes: FxHashMap<Str, Load>,
}

struct Booking {
    /// Boxed, as many Pods ask for nothing.
    demands: Option<Box<Demands>>,
    has_volumes: bool,
}

#[derive(Default, PartialEq)]
struct Demands {
    requests: Amounts,
    ports: Vec<HostPort>,
}

#[derive(Default)]
struct Load {
    pods: i128,
    taken: Demands,
}

impl Demands {
    fn of(pod: &Item) -> Demands {
        let PodInfo { requests, ports, .. } = PodInfo::of(pod);
        Demands { requests, ports }
    }
}

impl Admitted {
    pub fn observe(&mut self, change: &Change) {
        let pod = change.item;
        if change.new.is_none() || Pod(pod).is_finished() {
            self.release(pod);
        } else if pod["status"]["startTime"].is_set() && (may_be_resized(pod) || !self.pods.contains_key(&pod.uid)) {
            let has_volumes = self.release(pod) || has_sandbox(pod);
            self.book(pod, Demands::of(pod), has_volumes);
        }
    }

    /// A Pod that is deleted before it was admitted is only stopped.
    pub fn admit(&mut self, pod: &Item, node: &Item) -> Result<(), Refusal> {
        if self.pods.contains_key(&pod.uid) || pod.is_terminating() {
            return Ok(());
        }
        let (demands, idle) = (Demands::of(pod), Load::default());
        let load = self.nodes.get(node.name()).unwrap_or(&idle);
        let os = node.meta().label("kubernetes.io/os").unwrap_or("linux");
        let refusal = admission_refusal(pod, os, node["status"]["nodeInfo"]["kubeletVersion"].str())
            .or_else(|| shortage(&demands.requests, load, node))
            .or_else(|| mismatch(pod, &demands, load, node));
        if let Some(refusal) = refusal {
            return Err(refusal);
        }
        self.book(pod, demands, false);
        Ok(())
    }

    /// Gives the Pod's node its volumes, unless a Pod on another node has one that cannot be shared.
    pub fn attach(&mut self, pod: &Item, cluster: &Cluster) -> Vec<Refusal> {
        let holds_it = |other: &&Item| {
            Pod(other).node() != Pod(pod).node() && self.pods.get(&other.uid).is_some_and(|it| it.has_volumes)
        };
        let conflict = |(claim, volume): (&Item, &Item)| {
            let holders: Vec<_> = cluster.pods_claiming(&claim.key).filter(holds_it).map(Item::name).collect();
            (!holders.is_empty()).then(|| Refusal::new(FAILED_ATTACH, single_node::multi_attach_error(volume, holders)))
        };
        let conflicts: Vec<_> = single_node::claims(pod, cluster).filter_map(conflict).collect();
        let has_any = single_node::claims(pod, cluster).next().is_some();
        if let Some(booking) = self.pods.get_mut(&pod.uid) {
            booking.has_volumes |= has_any && conflicts.is_empty();
        }
        conflicts
    }

    fn book(&mut self, pod: &Item, demands: Demands, has_volumes: bool) {
        let load = self.nodes.entry(Pod(pod).node().into()).or_default();
        load.pods += 1;
        load.taken.requests.add(&demands.requests, 1);
        load.taken.ports.extend_from_slice(&demands.ports);
        let demands = (demands != Demands::default()).then(|| Box::new(demands));
        self.pods.insert(pod.uid.clone(), Booking { demands, has_volumes });
    }

    /// Returns whether it had its volumes.
    fn release(&mut self, pod: &Item) -> bool {
        let Some(booking) = self.pods.remove(&pod.uid) else { return false };
        let Some(load) = self.nodes.get_mut(Pod(pod).node()) else { return false };
        load.pods -= 1;
        if let Some(demands) = booking.demands {
            load.taken.requests.add(&demands.requests, -1);
            // Pods that had started before this server did may share a port.
            for port in &demands.ports {
                if let Some(index) = load.taken.ports.iter().position(|taken| taken == port) {
                    load.taken.ports.swap_remove(index);
                }
            }
        }
        if load.pods == 0 {
            self.nodes.remove(Pod(pod).node());
        }
        booking.has_volumes
    }
}

/// A kubelet overlooks an extended resource that its node does not list.
fn shortage(wanted: &Amounts, load: &Load, node: &Item) -> Option<Refusal> {
    let (taken, allocatable) = (&load.taken.requests, &node["status"]["allocatable"]);
    let usual = [("pods", 1, load.pods), ("cpu", wanted.cpu, taken.cpu), ("memory", wanted.memory, taken.memory)];
    let counts = |name: &str| !name.contains('/') || allocatable[name].is_set();
    let others = wanted.others.iter().filter(|(name, _)| counts(name));
    let mut all = usual.into_iter().chain(others.map(|(name, amount)| (name.as_str(), *amount, taken.other(name))));
    all.find_map(|(name, wanted, used)| {
        let there = allocatable[name].quantity().filter(|_| wanted > 0);
        let there = i128::from(there.map_or(0, |it| if name == "cpu" { it.milli_value() } else { it.value() }));
        (wanted > 0 && wanted + used > there).then(|| {
            let amounts = format!("requested: {wanted}, used: {used}, capacity: {there}");
            Refusal::new(format!("OutOf{name}"), format!("Node didn't have enough resource: {name}, {amounts}"))
        })
    })
}

fn mismatch(pod: &Item, demands: &Demands, load: &Load, node: &Item) -> Option<Refusal> {
    let (predicate, problem) = if !Affinity::of(&pod["spec"]).admits(node) {
        ("NodeAffinity", "node(s) didn't match Pod's node affinity/selector")
    } else if demands.ports.iter().any(|wanted| load.taken.ports.iter().any(|used| used.collides_with(wanted))) {
        ("NodePorts", "node(s) didn't have free ports for the requested pod ports")
    } else if !pods::is_mirror(pod) && !tolerates_all(&pod["spec"], node, NO_EXECUTE) {
        ("TaintToleration", "node(s) had taints that the pod didn't tolerate")
    } else {
        return None;
    };
    Some(Refusal::new(predicate, format!("Predicate {predicate} failed: {problem}")))
}
