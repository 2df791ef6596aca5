//! A StatefulSet's Pods by ordinal. One that is settled is not read again until it or one of its claims changes.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::Range;

use coracle_object::{Key, Str};

use super::ordinal;
use super::runs::Runs;
use crate::cluster::Item;
use crate::workloads::Summary;

#[derive(Default)]
pub struct Ordinals {
    /// The Pods that need attention, or have yet to be looked at.
    pub open: BTreeMap<i64, Key>,
    /// The others, by revision.
    by_revision: BTreeMap<Str, BTreeMap<i64, Key>>,
    pub settled: Runs,
}

impl Summary for Ordinals {
    const BASIS: &[&str] = &["spec"];

    fn add(&mut self, set: &Item, pod: &Item) {
        self.open.extend(ordinal(set, pod).map(|ordinal| (ordinal, pod.key.clone())));
    }

    fn remove(&mut self, set: &Item, pod: &Item) {
        if let Some(ordinal) = ordinal(set, pod) {
            self.reopen(ordinal);
            self.open.remove(&ordinal);
        }
    }
}

impl Ordinals {
    pub fn settle(&mut self, ordinal: i64, revision: &str) {
        if let Some(key) = self.open.remove(&ordinal) {
            self.by_revision.entry(revision.into()).or_default().insert(ordinal, key);
            self.settled.insert(ordinal);
        }
    }

    pub fn reopen(&mut self, ordinal: i64) {
        if let Some(key) = self.by_revision.values_mut().find_map(|pods| pods.remove(&ordinal)) {
            self.by_revision.retain(|_, pods| !pods.is_empty());
            self.settled.remove(ordinal);
            self.open.insert(ordinal, key);
        }
    }

    pub fn settled_pod(&self, ordinal: i64) -> Option<&Key> {
        self.by_revision.values().find_map(|pods| pods.get(&ordinal))
    }

    pub fn settled_revisions(&self) -> impl Iterator<Item = &str> {
        self.by_revision.keys().map(Str::as_str)
    }

    pub fn count_settled(&self) -> usize {
        self.by_revision.values().map(BTreeMap::len).sum()
    }

    pub fn count_settled_at(&self, revision: &str, but: &[i64]) -> usize {
        let count = |pods: &BTreeMap<i64, Key>| pods.len() - but.iter().filter(|it| pods.contains_key(it)).count();
        self.by_revision.get(revision).map_or(0, count)
    }

    /// The ordinals that have a Pod, highest first, without the settled ones of the revision `but`.
    pub fn downwards(&self, range: Range<i64>, but: Option<&str>) -> impl Iterator<Item = i64> {
        let below = move |end: i64| {
            let settled = self.by_revision.iter().filter(|(revision, _)| Some(revision.as_str()) != but);
            let groups = settled.map(|(_, pods)| pods).chain([&self.open]);
            groups.filter_map(|pods| pods.range(..end).next_back()).map(|(ordinal, _)| *ordinal).max()
        };
        successors(below(range.end), move |last| below(*last)).take_while(move |ordinal| *ordinal >= range.start)
    }
}
