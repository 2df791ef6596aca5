//! Topology spread constraints, and those that a Pod without any is given.

use coracle_object::resources::{REPLICA_SETS, REPLICATION_CONTROLLERS, SERVICES, STATEFUL_SETS};
use coracle_object::selector::Selector;
use coracle_object::{Str, Value, value};
use rustc_hash::FxHashSet;

use super::cache::Cache;
use super::counter::Counter;
use super::counters::CounterId;
use super::node_info::NodeInfo;
use super::pod_info::PodInfo;
use super::rejection::{News, Rejection};
use crate::cluster::{Cluster, Item};
use crate::placement::{Affinity, HOSTNAME, REQUIRED_TERMS, ZONE, bars};

const SKEWED: &str = "node(s) didn't match pod topology spread constraints";
const UNLABELLED: &str = "node(s) didn't match pod topology spread constraints (missing required label)";
const DEFAULT_SKEWS: [(&str, i64); 2] = [(HOSTNAME, 3), (ZONE, 5)];

/// The nodes that a constraint takes into account.
pub struct Scope {
    keys: Vec<Str>,
    affinity: Option<Affinity>,
    /// A Pod's spec, if its tolerations matter.
    tolerant: Option<Value>,
}

impl Scope {
    pub fn includes(&self, node: &NodeInfo) -> bool {
        self.keys.iter().all(|key| node.labels.contains_key(key))
            && self.affinity.as_ref().is_none_or(|affinity| affinity.admits(&node.node))
            && self.tolerant.as_ref().is_none_or(|spec| !node.taints.iter().any(|taint| bars(taint, spec)))
    }
}

struct Constraint {
    tally: CounterId,
    max_skew: i64,
    /// `None` while there are fewer than `minDomains`, and for a mere preference.
    domains: Option<usize>,
    counts_itself: bool,
}

pub struct Spread {
    hard: Vec<Constraint>,
    soft: Vec<Constraint>,
    is_by_default: bool,
}

impl Spread {
    pub fn of(pod: &Item, pod_info: &PodInfo, cache: &mut Cache, cluster: &Cluster) -> Spread {
        let (spec, namespace) = (&pod["spec"], pod.namespace());
        let own = spec["topologySpreadConstraints"].items();
        let defaults = if own.is_empty() { by_default(pod, cluster) } else { Vec::new() };
        let [hard, soft] = [true, false].map(|is_hard| {
            let is_alike = |constraint: &&Value| (constraint["whenUnsatisfiable"] == "DoNotSchedule") == is_hard;
            let keys: Vec<_> = own.iter().filter(is_alike).map(|other| other["topologyKey"].to_str()).collect();
            let read = |constraint: &Value| {
                let (by_affinity, by_taints) =
                    (constraint["nodeAffinityPolicy"] != "Ignore", constraint["nodeTaintsPolicy"] == "Honor");
                let affinity = by_affinity.then(|| (&spec["nodeSelector"], spec.at(REQUIRED_TERMS)));
                let tolerations = by_taints.then(|| &spec["tolerations"]);
                let scope = format!("{} {keys:?} {affinity:?} {tolerations:?}", constraint["topologyKey"]);
                let rule = format!("spread {is_hard} {namespace} {scope} {}", constraint["labelSelector"]);
                let tally = cache.tally(rule, &pod.key, cluster, || {
                    let mut counter = Counter::new(constraint, namespace);
                    if counter.matchers[0].selector.selects_everything() {
                        counter.matchers[0].selector = Selector::nothing();
                    }
                    let affinity = by_affinity.then(|| Affinity::of(spec));
                    counter.scope =
                        Some(Scope { keys: keys.clone(), affinity, tolerant: by_taints.then(|| spec.clone()) });
                    counter.is_awaited = is_hard;
                    counter
                });
                let domains = is_hard.then(|| cache.domains(scope, tally));
                Constraint {
                    tally,
                    max_skew: constraint["maxSkew"].int(),
                    domains: domains.filter(|&domains| domains as i64 >= constraint["minDomains"].int()),
                    counts_itself: is_hard && cache.tallies[tally].concerns(pod_info, cluster),
                }
            };
            own.iter().chain(&defaults).filter(is_alike).map(read).collect()
        });
        Spread { hard, soft, is_by_default: own.is_empty() }
    }

    pub fn rejection(&self, node: &NodeInfo, cache: &Cache) -> Option<Rejection> {
        self.hard.iter().find_map(|constraint| {
            let tally = &cache.tallies[constraint.tally];
            let Some(count) = tally.at(node) else { return Some(Rejection::unsuited(UNLABELLED)) };
            let lowest = constraint.domains.map_or(0, |domains| tally.lowest(domains));
            let skew = count + i64::from(constraint.counts_itself) - lowest;
            (skew > constraint.max_skew).then(|| Rejection::crowded(SKEWED).until(News::COMPANY))
        })
    }

    pub fn has_preferences(&self) -> bool {
        !self.is_by_default && !self.soft.is_empty()
    }

    /// How many kindred Pods are around each node, weighing more in a finer topology. `None` is outside a topology.
    pub fn crowding(&self, nodes: &[&NodeInfo], cache: &Cache) -> Vec<Option<i64>> {
        let tallies = || self.soft.iter().map(|constraint| (constraint, &cache.tallies[constraint.tally]));
        let is_inside =
            |node: &NodeInfo| self.is_by_default || tallies().all(|(_, tally)| node.domain(&tally.topology).is_some());
        let mut sums: Vec<_> = nodes.iter().map(|node| is_inside(node).then_some(0.0)).collect();
        for (constraint, tally) in tallies() {
            let inside = nodes.iter().zip(&sums).filter(|(_, sum)| sum.is_some());
            let domains: FxHashSet<_> = inside.map(|(node, _)| node.domain(&tally.topology)).collect();
            let weight = (domains.len() as f64 + 2.0).ln();
            for (sum, count) in sums.iter_mut().zip(nodes).filter_map(|(sum, node)| sum.as_mut().zip(tally.at(node))) {
                *sum += count as f64 * weight + (constraint.max_skew - 1) as f64;
            }
        }
        sums.into_iter().map(|sum: Option<f64>| Some(sum?.round() as i64)).collect()
    }
}

/// A preference to keep away from the Pods that share its Services and its controller.
fn by_default(pod: &Item, cluster: &Cluster) -> Vec<Value> {
    let mut selector = match cluster.controller_of(pod) {
        Some(owner) if [&REPLICA_SETS, &STATEFUL_SETS].contains(&&owner.resource) => owner["spec"]["selector"].clone(),
        Some(owner) if owner.resource == REPLICATION_CONTROLLERS => {
            value!({ "matchLabels": &owner["spec"]["selector"] })
        }
        _ => Value::Null,
    };
    for (key, label) in cluster.selecting(&SERVICES, pod).flat_map(|service| service["spec"]["selector"].map().iter()) {
        selector["matchLabels"].set(key, label);
    }
    let constraint = |&(key, skew)| value!({ "topologyKey": key, "maxSkew": skew, "labelSelector": &selector });
    DEFAULT_SKEWS.iter().filter(|_| selector.is_set()).map(constraint).collect()
}
