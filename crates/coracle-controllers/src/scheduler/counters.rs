//! Counters, shared by all Pods with the same rule, and found by the labels of a Pod that they concern.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use coracle_object::Key;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::counter::Counter;
use super::pod_info::PodInfo;
use crate::cluster::{Cluster, demanded_labels};

/// Holds until the next [`Counters::retain`].
pub type CounterId = usize;

/// So many are kept even if nothing uses them.
const SPARE: usize = 1024;

#[derive(Default)]
pub struct Counters {
    entries: Vec<Entry>,
    by_rule: FxHashMap<String, CounterId>,
    /// By the hash of a namespace and a label that the matcher demands, as far as it demands them.
    by_demand: FxHashMap<u64, Vec<CounterId>>,
    kept_last_time: usize,
}

struct Entry {
    rule: String,
    counter: Counter,
    /// The latest Pod to ask for it since the last [`Counters::retain`].
    asker: Option<Key>,
}

fn demand(namespace: Option<&str>, label: Option<(&str, &str)>) -> u64 {
    FxBuildHasher.hash_one((namespace, label))
}

impl Counters {
    /// `rule` must spell out all that `make` depends on.
    pub fn find_or_add(&mut self, rule: String, asker: &Key, make: impl FnOnce() -> Counter) -> CounterId {
        let id = self.by_rule.get(&rule).copied().unwrap_or_else(|| self.add(rule, make()));
        self.entries[id].asker = Some(asker.clone());
        id
    }

    fn add(&mut self, rule: String, counter: Counter) -> CounterId {
        let (id, matcher) = (self.entries.len(), &counter.matchers[0]);
        let demands = demanded_labels(&matcher.selector).map(|label| demand(matcher.sole_namespace(), Some(label)));
        let rarest = demands.min_by_key(|demand| self.by_demand.get(demand).map(Vec::len));
        self.by_demand.entry(rarest.unwrap_or(demand(matcher.sole_namespace(), None))).or_default().push(id);
        self.by_rule.insert(rule.clone(), id);
        self.entries.push(Entry { rule, counter, asker: None });
        id
    }

    pub fn concerning(&self, pod: &PodInfo, cluster: &Cluster) -> Vec<CounterId> {
        if self.entries.is_empty() {
            return Vec::new();
        }
        let labels = pod.labels.iter().map(|(key, value)| Some((key.as_str(), value.str()))).chain([None]);
        let demands = labels.flat_map(|label| [demand(Some(pod.key.namespace()), label), demand(None, label)]);
        let listed = demands.filter_map(|demand| self.by_demand.get(&demand)).flatten().copied();
        let mut ids: Vec<_> = listed.filter(|&id| self[id].concerns(pod, cluster)).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// Whether there are twice as many as were kept last time, which makes [`Counters::retain`] cheap on average.
    pub fn is_crowded(&self) -> bool {
        self.entries.len() > 2 * self.kept_last_time + SPARE
    }

    pub fn any(&self, holds: impl Fn(&Counter) -> bool) -> bool {
        self.entries.iter().any(|entry| holds(&entry.counter))
    }

    /// `keep` is told who has last asked for a counter, if anyone has since last time.
    pub fn retain(&mut self, keep: impl Fn(&Counter, Option<&Key>) -> bool) {
        for entry in std::mem::take(self).entries {
            if keep(&entry.counter, entry.asker.as_ref()) {
                self.add(entry.rule, entry.counter);
            }
        }
        self.kept_last_time = self.entries.len();
    }
}

impl Index<CounterId> for Counters {
    type Output = Counter;

    fn index(&self, id: CounterId) -> &Counter {
        &self.entries[id].counter
    }
}

impl IndexMut<CounterId> for Counters {
    fn index_mut(&mut self, id: CounterId) -> &mut Counter {
        &mut self.entries[id].counter
    }
}
