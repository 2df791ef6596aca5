//! The bounded memory and the rate limits that keep Events from flooding the store.

use std::hash::Hash;

use coracle_object::time::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;

const GENERATION_SIZE: usize = 4096;

/// A map that forgets what has not been used for between one and two generations of insertions.
pub struct Recent<K, V> {
    young: FxHashMap<K, V>,
    old: FxHashMap<K, V>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Recent { young: FxHashMap::default(), old: FxHashMap::default() }
    }
}

impl<K: Hash + Eq, V: Default> Recent<K, V> {
    pub fn entry(&mut self, key: K) -> &mut V {
        if self.young.len() >= GENERATION_SIZE {
            self.old = std::mem::take(&mut self.young);
        }
        let kept = self.old.remove(&key);
        self.young.entry(key).or_insert_with(|| kept.unwrap_or_default())
    }
}

/// A token bucket, kept as the time at which it is full again.
#[derive(Default)]
pub struct Allowance(Option<Timestamp>);

impl Allowance {
    /// The time before which [`Allowance::take`] refuses.
    pub fn empty_until(&self, burst: i32, refill: SignedDuration) -> Timestamp {
        self.0.and_then(|full_at| full_at.checked_sub(refill * (burst - 1)).ok()).unwrap_or(Timestamp::MIN)
    }

    pub fn take(&mut self, burst: i32, refill: SignedDuration, now: Timestamp) -> bool {
        let full_at = self.0.map_or(now, |time| time.max(now)).checked_add(refill).unwrap_or(Timestamp::MAX);
        let granted = full_at.duration_since(now) <= refill * burst;
        if granted {
            self.0 = Some(full_at);
        }
        granted
    }
}
