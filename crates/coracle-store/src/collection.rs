//! The objects of one resource, and a ring of their latest changes.

#[cfg(feature = "etcd")]
mod shared;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use coracle_object::{GroupResource, Key, Value};
use parking_lot::RwLock;
use tokio::time::Instant;

use crate::watch::Watchers;
use crate::{Change, Expired, Object};

/// Roughly the memory that one resource's history may keep alive.
const RING_BYTES: usize = 32 << 20;
/// As upstream's does, history lasts five minutes, and a resource that seldom changes keeps its last hundred changes.
const RING_TIME: Duration = Duration::from_secs(300);
const LEAST_CHANGES: usize = 100;

pub struct Collection {
    resource: GroupResource,
    /// The store's revision, which passes a change only under its collection's write lock.
    pub(crate) store_revision: Arc<AtomicU64>,
    last_change: AtomicU64,
    pub(crate) state: RwLock<State>,
}

pub(crate) struct State {
    pub objects: BTreeMap<Key, Arc<Object>>,
    pub watchers: Watchers,
    ring: VecDeque<(Change, usize, Instant)>,
    ring_bytes: usize,
    /// Every change after this revision is in the ring.
    floor: u64,
}

impl State {
    pub fn changes_after(&self, revision: u64) -> Result<impl DoubleEndedIterator<Item = &Change>, Expired> {
        if revision < self.floor {
            return Err(Expired { asked: revision, oldest: self.floor });
        }
        let first = self.ring.partition_point(|(change, ..)| change.revision <= revision);
        Ok(self.ring.range(first..).map(|(change, ..)| change))
    }

    fn remember(&mut self, change: Change) {
        // History costs only what it keeps from being freed.
        let new = change.new.as_ref().map_or(Value::null(), |new| &new.value);
        let bytes = 256 + change.previous.as_ref().map_or(0, |previous| previous.value.weight_beyond(new));
        let now = Instant::now();
        while (self.ring_bytes + bytes > RING_BYTES
            || (self.ring.len() >= LEAST_CHANGES && now - self.ring[0].2 > RING_TIME))
            && let Some((oldest, freed, _)) = self.ring.pop_front()
        {
            self.ring_bytes -= freed;
            self.floor = oldest.revision;
        }
        self.ring_bytes += bytes;
        self.ring.push_back((change, bytes, now));
    }
}

impl Collection {
    pub(crate) fn new(resource: GroupResource, store_revision: Arc<AtomicU64>, floor: u64) -> Collection {
        let state = State {
            objects: BTreeMap::new(),
            watchers: Watchers::default(),
            ring: VecDeque::new(),
            ring_bytes: 0,
            floor,
        };
        Collection { resource, store_revision, last_change: AtomicU64::new(floor), state: RwLock::new(state) }
    }

    pub fn resource(&self) -> &GroupResource {
        &self.resource
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.state.read().objects.get(key).cloned()
    }

    pub fn len(&self) -> usize {
        self.state.read().objects.len()
    }

    pub fn is_empty(&self) -> bool {
        self.state.read().objects.is_empty()
    }

    /// Moves whenever an object does. Read it before the objects, to tell when something derived from them is stale.
    pub fn last_change(&self) -> u64 {
        self.last_change.load(Ordering::Acquire)
    }

    pub(crate) fn apply(&self, key: Key, value: Option<Value>, revision: u64) -> Change {
        let new = value.map(|value| Object::at_revision(value, revision));
        let mut state = self.state.write();
        let previous = match &new {
            Some(new) => state.objects.insert(key.clone(), new.clone()),
            None => state.objects.remove(&key),
        };
        let change = Change { resource: self.resource.clone(), key, revision, new, previous };
        state.watchers.wake(&change);
        state.remember(change.clone());
        self.last_change.store(revision, Ordering::Release);
        self.store_revision.store(revision, Ordering::Release);
        change
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn old_history_goes_at_the_next_write_but_for_the_last_hundred_changes() {
        let collection = Collection::new(GroupResource::of("", "things"), Arc::default(), 0);
        let write = |revision| collection.apply(Key::parse("only"), Some(Value::empty_map()), revision);
        (1..=500).for_each(|revision| drop(write(revision)));
        assert_eq!(collection.state.read().floor, 0);
        tokio::time::advance(RING_TIME * 2).await;
        write(501);
        assert_eq!(collection.state.read().changes_after(401).map(Iterator::count).ok(), Some(100));
        assert!(collection.state.read().changes_after(400).is_err());
    }
}
