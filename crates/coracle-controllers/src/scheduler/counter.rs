//! A number of Pods for each domain of a topology, kept up to date so that no rule has to look at Pods.

use std::collections::BTreeMap;

use coracle_object::{Str, Value};
use rustc_hash::FxHashMap;

use super::node_info::{NodeInfo, Topology};
use super::pod_info::PodInfo;
use super::pod_matcher::PodMatcher;
use super::spread::Scope;
use crate::cluster::Cluster;

pub struct Counter {
    /// A Pod must be in each. There is at least one.
    pub matchers: Vec<PodMatcher>,
    pub topology: Topology,
    /// For a spread constraint, the nodes on which Pods count.
    pub scope: Option<Scope>,
    /// Whether a Pod may be unschedulable until this changes.
    pub is_awaited: bool,
    /// For a term that Pods hold, what each of them adds to the score. `None` forbids.
    pub weight: Option<i64>,
    counts: FxHashMap<Str, i64>,
    /// How many domains have each count.
    levels: BTreeMap<i64, usize>,
}

impl Counter {
    /// For an affinity term or a spread constraint of a Pod in `namespace`.
    pub fn new(term: &Value, namespace: &str) -> Counter {
        Counter {
            matchers: vec![PodMatcher::of(term, namespace)],
            topology: Topology::named(term["topologyKey"].str()),
            scope: None,
            is_awaited: false,
            weight: None,
            counts: FxHashMap::default(),
            levels: BTreeMap::new(),
        }
    }

    pub fn concerns(&self, pod: &PodInfo, cluster: &Cluster) -> bool {
        self.matchers.iter().all(|matcher| matcher.includes(pod, cluster))
    }

    /// The count in a node's domain, unless it is in none.
    pub fn at(&self, node: &NodeInfo) -> Option<i64> {
        node.domain(&self.topology).map(|domain| self.counts.get(domain).copied().unwrap_or(0))
    }

    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// The lowest count, given how many domains there are.
    pub fn lowest(&self, domains: usize) -> i64 {
        self.levels.keys().next().copied().filter(|&lowest| lowest < 0 || self.counts.len() >= domains).unwrap_or(0)
    }

    /// A spread constraint looks past the Pods that are on their way out.
    pub fn overlooks(&self, pod: &PodInfo) -> bool {
        pod.is_terminating && self.scope.is_some()
    }

    pub fn count(&mut self, node: &NodeInfo, change: i64) {
        let Some(domain) = node.domain(&self.topology) else { return };
        if self.scope.as_ref().is_some_and(|scope| !scope.includes(node)) {
            return;
        }
        let old = self.counts.get(domain).copied().unwrap_or(0);
        if let Some(domains) = self.levels.get_mut(&old) {
            *domains -= 1;
            if *domains == 0 {
                self.levels.remove(&old);
            }
        }
        if old + change == 0 {
            self.counts.remove(domain);
        } else {
            self.counts.insert(domain.into(), old + change);
            *self.levels.entry(old + change).or_default() += 1;
        }
    }
}
