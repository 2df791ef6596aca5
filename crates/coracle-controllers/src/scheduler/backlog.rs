//! The scheduling queue: the Pods to try next, and the unschedulable ones that wait for the cluster to change.
//!
//! Unschedulable Pods with the same requirements form a `Line`. A cluster event that could help them (`News`) requeues
//! only the first, and each requeues the next only if its own result changed. So one freed place costs two attempts,
//! however many replicas are waiting.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Bound;

use coracle_object::time::{SignedDuration, Timestamp};
use coracle_object::{Key, Str};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rejection::News;
use crate::cluster::Item;

/// News is held back for the time that failed attempts have earned, between these bounds.
const LEAST_REST: SignedDuration = SignedDuration::from_millis(10);
const MOST_REST: SignedDuration = SignedDuration::from_secs(1);

/// The most important first, and then by seniority.
type Place = (Reverse<i64>, u64, Key);

#[derive(Default)]
pub struct Backlog {
    due: BTreeSet<Place>,
    is_due: FxHashSet<Key>,
    tickets: u64,
    /// By what their Pods ask for.
    lines: FxHashMap<Str, Line>,
    waiting: FxHashMap<Key, Spot>,
    /// At least what the lines are waiting for.
    awaited: News,
    rests_until: Timestamp,
}

#[derive(Default)]
struct Line {
    places: BTreeSet<Place>,
    remedy: News,
}

/// Where a Pod waited.
pub struct Spot {
    pub wish: Str,
    place: Place,
}

impl Backlog {
    pub fn add(&mut self, pod: &Item) {
        self.make_due(Reverse(pod["spec"]["priority"].int()), pod.key.clone());
    }

    fn make_due(&mut self, priority: Reverse<i64>, pod: Key) {
        if self.is_due.insert(pod.clone()) {
            self.tickets += 1;
            self.due.insert((priority, self.tickets, pod));
        }
    }

    pub fn take_next(&mut self) -> Option<Key> {
        let (.., pod) = self.due.pop_first()?;
        self.is_due.remove(&pod);
        Some(pod)
    }

    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// A Pod that has waited before keeps its place.
    pub fn join(&mut self, pod: &Item, wish: Str, remedy: News, former: Option<&Spot>) {
        self.tickets += 1;
        let last = || (Reverse(pod["spec"]["priority"].int()), self.tickets, pod.key.clone());
        let place = former.map_or_else(last, |spot| spot.place.clone());
        let line = self.lines.entry(wish.clone()).or_default();
        line.places.insert(place.clone());
        line.remedy |= remedy | News::NODES;
        self.awaited |= line.remedy;
        self.waiting.insert(pod.key.clone(), Spot { wish, place });
    }

    pub fn leave(&mut self, pod: &Key) -> Option<Spot> {
        let spot = self.waiting.remove(pod)?;
        if self.lines.get_mut(&spot.wish).is_some_and(|line| line.places.remove(&spot.place) && line.places.is_empty())
        {
            self.lines.remove(&spot.wish);
        }
        Some(spot)
    }

    pub fn wake_after(&mut self, spot: &Spot) {
        let behind = (Bound::Excluded(&spot.place), Bound::Unbounded);
        let next = self.lines.get(&spot.wish).and_then(|line| line.places.range::<Place, _>(behind).next());
        if let Some((priority, _, pod)) = next.cloned() {
            self.make_due(priority, pod);
        }
    }

    pub fn awaits(&self, news: News) -> bool {
        !self.lines.is_empty() && self.awaited.overlaps(news)
    }

    /// Wakes the first of each line that the news could help, the longest waiting first.
    pub fn announce(&mut self, news: News) {
        let helped = self.lines.values().filter(|line| line.remedy.overlaps(news));
        let firsts: BTreeSet<_> = helped.filter_map(|line| line.places.first().cloned()).collect();
        firsts.into_iter().for_each(|(priority, _, pod)| self.make_due(priority, pod));
        self.awaited = self.lines.values().fold(News::default(), |all, line| all | line.remedy);
    }

    /// Keeps hopeless Pods to a bounded share of the time in a cluster that never stops changing.
    pub fn earn_rest(&mut self, rest: SignedDuration, now: Timestamp) {
        let earned = self.rests_until.duration_since(now).max(SignedDuration::ZERO).saturating_add(rest);
        self.rests_until = now.checked_add(earned.min(MOST_REST)).unwrap_or(now);
    }

    pub fn rest_end(&self, now: Timestamp) -> Option<Timestamp> {
        (self.rests_until.duration_since(now) >= LEAST_REST).then_some(self.rests_until)
    }
}
