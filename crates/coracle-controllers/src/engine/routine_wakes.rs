//! The wake-ups that an advance of the clock may pass over.

use std::collections::BTreeSet;

use coracle_object::Key;
use coracle_object::time::Timestamp;
use rustc_hash::FxHashMap;

use super::{Engine, Lane, Queue};

#[derive(Default)]
pub(super) struct RoutineWakes {
    by_key: FxHashMap<Key, Timestamp>,
    by_time: BTreeSet<(Timestamp, Key)>,
}

impl RoutineWakes {
    pub fn set(&mut self, key: &Key, time: Option<Timestamp>) {
        if let Some(old) = self.by_key.remove(key) {
            self.by_time.remove(&(old, key.clone()));
        }
        self.by_key.extend(time.map(|time| (key.clone(), time)));
        self.by_time.extend(time.map(|time| (time, key.clone())));
    }

    pub fn next(&self) -> Option<Timestamp> {
        self.by_time.first().map(|(time, _)| *time)
    }

    pub fn pop_due(&mut self, now: Timestamp) -> Option<Key> {
        let (_, key) = self.by_time.first().filter(|(time, _)| *time <= now)?.clone();
        self.set(&key, None);
        Some(key)
    }
}

impl Engine {
    /// As [`Engine::next_wake`], without the routine ones.
    pub fn next_stop(&self) -> Option<Timestamp> {
        self.lanes.iter().flat_map(Lane::queues).filter_map(Queue::next_stop).min()
    }
}
