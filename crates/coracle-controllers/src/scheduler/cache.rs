//! Which Pod is on which node, or is about to be, and all the sums that follow from that.

mod nominations;
mod tallies;

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_object::{Key, Value};
use rustc_hash::FxHashMap;

use super::counters::Counters;
use super::node_index::{NodeId, NodeIndex};
use super::pod_info::PodInfo;
use super::rejection::News;
use crate::cluster::Cluster;

#[derive(Default)]
pub struct Cache {
    pub nodes: NodeIndex,
    /// For the rules of Pods that were scheduled lately, the Pods that each rule speaks of.
    pub tallies: Counters,
    /// For each affinity term of a placed Pod, the Pods that hold it.
    pub stances: Counters,
    /// What has changed since the waiting Pods were last told.
    pub news: News,
    homes: FxHashMap<Key, NodeId>,
    nominations: FxHashMap<Key, NodeId>,
    claim_users: BTreeMap<Key, i64>,
    priorities: BTreeMap<i64, i64>,
    /// How many domains a spread constraint has, until a node changes.
    domains: FxHashMap<String, usize>,
    version: u64,
}

impl Cache {
    /// Changes whenever what fits may have.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// A null node is one that has gone.
    pub fn set_node(&mut self, name: &str, node: &Value, cluster: &Cluster) {
        let id = self.nodes.open(name);
        let pod_infos: Vec<_> = self.nodes[id].pod_infos.values().cloned().collect();
        pod_infos.iter().for_each(|pod_info| self.count(id, pod_info, -1, cluster));
        self.nodes.set_node(id, node);
        pod_infos.iter().for_each(|pod_info| self.count(id, pod_info, 1, cluster));
        self.nodes.close_if_unused(id);
        self.domains.clear();
        self.version += 1;
        self.news |= News::NODES;
    }

    pub fn home_of(&self, pod: &Key) -> Option<NodeId> {
        self.homes.get(pod).copied()
    }

    /// Puts a Pod on a node, in place of any former state of it.
    pub fn house(&mut self, node: &str, pod_info: Arc<PodInfo>, cluster: &Cluster) {
        let home = self.home_of(&pod_info.key).map(|id| &self.nodes[id]);
        if home.is_some_and(|home| home.name == node && home.pod_infos.get(&pod_info.key) == Some(&pod_info)) {
            return;
        }
        self.remove(&pod_info.key, cluster);
        let id = self.nodes.open(node);
        self.homes.insert(pod_info.key.clone(), id);
        self.book(id, &pod_info, 1);
        self.count(id, &pod_info, 1, cluster);
    }

    pub fn remove(&mut self, pod: &Key, cluster: &Cluster) -> Option<Arc<PodInfo>> {
        let id = self.homes.remove(pod)?;
        let pod_info = self.nodes[id].pod_infos.get(pod)?.clone();
        self.book(id, &pod_info, -1);
        self.count(id, &pod_info, -1, cluster);
        self.nodes.close_if_unused(id);
        self.news |= News::ROOM;
        Some(pod_info)
    }

    /// Puts a Pod on a node with a change of 1 and takes it off with -1, for a trial that is undone afterwards.
    ///
    /// As upstream, a trial that takes a terminating Pod off lowers the spread counts, which never included it.
    pub fn suppose(&mut self, id: NodeId, pod_info: &Arc<PodInfo>, change: i64, cluster: &Cluster) {
        self.book(id, pod_info, change);
        self.count_stances(id, pod_info, change);
        for tally in self.tallies.concerning(pod_info, cluster) {
            self.tallies[tally].count(&self.nodes[id], change);
        }
    }

    fn book(&mut self, id: NodeId, pod_info: &Arc<PodInfo>, change: i64) {
        if change > 0 {
            self.nodes[id].enter(pod_info);
        } else {
            self.nodes[id].leave(pod_info);
        }
        pod_info.claims.iter().for_each(|claim| add(&mut self.claim_users, claim, change));
        add(&mut self.priorities, &pod_info.priority, change);
        self.version += 1;
    }

    pub fn is_claim_in_use(&self, claim: &Key) -> bool {
        self.claim_users.contains_key(claim)
    }

    pub fn has_pods_below(&self, priority: i64) -> bool {
        self.priorities.keys().next().is_some_and(|&lowest| lowest < priority)
    }
}

fn add<K: Ord + Clone>(totals: &mut BTreeMap<K, i64>, key: &K, change: i64) {
    let total = totals.entry(key.clone()).or_default();
    *total += change;
    if *total == 0 {
        totals.remove(key);
    }
}
