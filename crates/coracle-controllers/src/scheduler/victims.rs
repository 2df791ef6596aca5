//! The Pods that would have to leave one node, and how much that would hurt.

use std::cmp::Reverse;
use std::sync::Arc;

use coracle_object::Str;
use coracle_object::resources::{PDBS, PODS};
use coracle_object::time::Timestamp;
use rustc_hash::FxHashMap;

use super::cache::Cache;
use super::node_index::NodeId;
use super::pending_pod::PendingPod;
use super::pod_info::PodInfo;
use super::rejection::Rejection;
use crate::cluster::{Cluster, Item};

pub const NONE_FOUND: &str = "No preemption victims found for incoming pod";

pub struct Victims {
    pub node: NodeId,
    /// The most important first.
    pub pods: Vec<Item>,
    pub broken_budgets: usize,
}

/// Lower is more important. A Pod that has not started is the youngest.
fn importance(pod: &Item) -> (Reverse<i64>, Timestamp) {
    (Reverse(pod["spec"]["priority"].int()), pod["status"]["startTime"].time().unwrap_or(Timestamp::MAX))
}

impl Victims {
    /// Takes all less important Pods off the node, and puts back those that leave room, the best protected first.
    pub fn on(node: NodeId, pod: &mut PendingPod, cache: &mut Cache) -> Result<Victims, Rejection> {
        let cluster = pod.cluster;
        let lesser = cache.nodes[node].pod_infos.values().filter(|other| other.priority < pod.pod_info.priority);
        let mut lesser: Vec<(&Item, Arc<PodInfo>)> =
            lesser.filter_map(|other| Some((cluster.get(&PODS, &other.key)?, other.clone()))).collect();
        if lesser.is_empty() {
            return Err(Rejection::unsuited(NONE_FOUND));
        }
        lesser.iter().for_each(|(_, other)| cache.suppose(node, other, -1, cluster));
        if let Some(rejection) = pod.rejection(node, cache) {
            lesser.iter().for_each(|(_, other)| cache.suppose(node, other, 1, cluster));
            return Err(rejection);
        }

        lesser.sort_by_cached_key(|(item, _)| (importance(item), item.meta().created(), item.key.clone()));
        let mut spent = FxHashMap::default();
        let (protected, others): (Vec<_>, Vec<_>) =
            lesser.into_iter().partition(|(item, _)| breaks_budget(item, &mut spent, cluster));
        let mut must_go = |(_, other): &(&Item, Arc<PodInfo>)| {
            cache.suppose(node, other, 1, cluster);
            let is_in_the_way = pod.rejection(node, cache).is_some();
            if is_in_the_way {
                cache.suppose(node, other, -1, cluster);
            }
            is_in_the_way
        };
        let mut going: Vec<_> = protected.into_iter().filter(&mut must_go).collect();
        let broken_budgets = going.len();
        going.extend(others.into_iter().filter(must_go));
        going.iter().for_each(|(_, other)| cache.suppose(node, other, 1, cluster));
        going.sort_by_key(|(item, _)| importance(item));
        Ok(Victims { node, pods: going.into_iter().map(|(item, _)| item.clone()).collect(), broken_budgets })
    }

    /// Lower is better.
    pub fn harm(&self) -> impl Ord + use<> {
        let foremost = self.pods.first().map(importance);
        // Each victim must add to the sum, even one whose priority is negative.
        let sum: i64 = self.pods.iter().map(|pod| pod["spec"]["priority"].int() - i64::from(i32::MIN)).sum();
        let (priority, started) = foremost.map(|(Reverse(priority), started)| (priority, Reverse(started))).unzip();
        (self.broken_budgets, priority, sum, self.pods.len(), started)
    }
}

/// Charges a Pod to its budgets, of which `spent` has what was charged before.
fn breaks_budget(pod: &Item, spent: &mut FxHashMap<Str, i64>, cluster: &Cluster) -> bool {
    let applies = |budget: &&Item| {
        !pod.meta().labels().is_empty()
            && budget.selector().is_some_and(|selector| !selector.selects_everything())
            && budget["status"]["disruptedPods"][pod.name()].is_null()
    };
    let mut breaks = false;
    for budget in cluster.selecting(&PDBS, pod).filter(applies) {
        let spent = spent.entry(budget.uid.clone()).or_default();
        *spent += 1;
        breaks |= *spent > budget["status"]["disruptionsAllowed"].int();
    }
    breaks
}
