//! The Pods in a quota's scope, grouped by what they use, so that a recount reads one of each group.

use std::collections::BTreeSet;

use coracle_kinds::quota::{is_in_scope, usage};
use coracle_object::Key;
use coracle_object::resources::PODS;
use coracle_object::time::Timestamp;
use rustc_hash::FxHashMap;

use crate::cluster::{Change, Cluster, Item};

#[derive(Default)]
pub struct PodGroups(FxHashMap<String, BTreeSet<Key>>);

/// What a terminating Pod uses depends on the time, so each is a group of its own.
fn group_of(pod: &Item) -> String {
    if pod.is_terminating() { pod.key.to_string() } else { format!("{:?}", usage(&PODS, pod, Timestamp::MIN)) }
}

impl PodGroups {
    pub fn of(quota: &Item, cluster: &Cluster) -> PodGroups {
        let mut groups = PodGroups::default();
        cluster.within(&PODS, quota.namespace()).for_each(|pod| groups.add(quota, pod));
        groups
    }

    pub fn observe(&mut self, quota: &Item, change: &Change) {
        if !change.touches(&["spec", "status.phase", "metadata.deletionTimestamp"]) {
            return;
        }
        if let Some(group) = change.old.map(group_of)
            && self.0.get_mut(&group).is_some_and(|keys| keys.remove(&change.item.key) && keys.is_empty())
        {
            self.0.remove(&group);
        }
        change.new.inspect(|pod| self.add(quota, pod));
    }

    fn add(&mut self, quota: &Item, pod: &Item) {
        if is_in_scope(quota, &PODS, pod) {
            self.0.entry(group_of(pod)).or_default().insert(pod.key.clone());
        }
    }

    pub fn count(&self) -> usize {
        self.0.values().map(BTreeSet::len).sum()
    }

    /// The first Pod of each group, and its size. They are in order, since the first decides a sum's notation.
    pub fn samples<'a>(&self, cluster: &'a Cluster) -> Vec<(&'a Item, usize)> {
        let sample = |keys: &BTreeSet<Key>| Some((cluster.get(&PODS, keys.first()?)?, keys.len()));
        let mut samples: Vec<_> = self.0.values().filter_map(sample).collect();
        samples.sort_unstable_by_key(|(pod, _)| &pod.key);
        samples
    }
}
