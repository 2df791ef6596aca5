//! Which Pod is on which node, or is about to be, and all the sums that follow from that.

mod nominations;
mod tallies;

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_object::{Key, Value};
use rustc_hash::FxHashMap;

use super::counters::Counters;
use super::directory::{Directory, NodeId};
use super::rejection::News;
use super::resident::Resident;
use crate::cluster::Cluster;

#[derive(Default)]
pub struct Ledger {
    pub nodes: Directory,
    /// For the rules of Pods that were scheduled lately, the Pods that each rule speaks of.
    pub tallies: Counters,
    /// For each affinity term of a resident, the Pods that hold it.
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

impl Ledger {
    /// Changes whenever what fits may have.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// A null node is one that has gone.
    pub fn set_node(&mut self, name: &str, node: &Value, cluster: &Cluster) {
        let id = self.nodes.open(name);
        let residents: Vec<_> = self.nodes[id].residents.values().cloned().collect();
        residents.iter().for_each(|resident| self.count(id, resident, -1, cluster));
        self.nodes.set_node(id, node);
        residents.iter().for_each(|resident| self.count(id, resident, 1, cluster));
        self.nodes.close_if_unused(id);
        self.domains.clear();
        self.version += 1;
        self.news |= News::NODES;
    }

    pub fn home_of(&self, pod: &Key) -> Option<NodeId> {
        self.homes.get(pod).copied()
    }

    /// Puts a Pod on a node, in place of any former state of it.
    pub fn house(&mut self, node: &str, resident: Arc<Resident>, cluster: &Cluster) {
        let home = self.home_of(&resident.key).map(|id| &self.nodes[id]);
        if home.is_some_and(|home| home.name == node && home.residents.get(&resident.key) == Some(&resident)) {
            return;
        }
        self.remove(&resident.key, cluster);
        let id = self.nodes.open(node);
        self.homes.insert(resident.key.clone(), id);
        self.book(id, &resident, 1);
        self.count(id, &resident, 1, cluster);
    }

    pub fn remove(&mut self, pod: &Key, cluster: &Cluster) -> Option<Arc<Resident>> {
        let id = self.homes.remove(pod)?;
        let resident = self.nodes[id].residents.get(pod)?.clone();
        self.book(id, &resident, -1);
        self.count(id, &resident, -1, cluster);
        self.nodes.close_if_unused(id);
        self.news |= News::ROOM;
        Some(resident)
    }

    /// Puts a Pod on a node with a change of 1 and takes it off with -1, for a trial that is undone afterwards.
    ///
    /// As upstream, a trial that takes a terminating Pod off lowers the spread counts, which never included it.
    pub fn suppose(&mut self, id: NodeId, resident: &Arc<Resident>, change: i64, cluster: &Cluster) {
        self.book(id, resident, change);
        self.count_stances(id, resident, change);
        for tally in self.tallies.concerning(resident, cluster) {
            self.tallies[tally].count(&self.nodes[id], change);
        }
    }

    fn book(&mut self, id: NodeId, resident: &Arc<Resident>, change: i64) {
        if change > 0 {
            self.nodes[id].enter(resident);
        } else {
            self.nodes[id].leave(resident);
        }
        resident.claims.iter().for_each(|claim| add(&mut self.claim_users, claim, change));
        add(&mut self.priorities, &resident.priority, change);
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
