//! The objects of one resource, and a ring of their latest changes.

#[cfg(feature = "etcd")]
mod shared;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use coracle_object::{GroupResource, Key, Value};
use parking_lot::RwLock;
use tokio::time::Instant;

use crate::history::Ring;
use crate::watch::Watchers;
use crate::{Change, Expired, Object};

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
    pub ring: Ring,
}

impl Collection {
    pub(crate) fn new(resource: GroupResource, store_revision: Arc<AtomicU64>, floor: u64) -> Collection {
        let state =
            State { objects: BTreeMap::new(), watchers: Watchers::default(), ring: Ring::starting_after(floor) };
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

    /// In order, for keeping something that was derived from the objects up to date.
    pub fn changes_after(&self, revision: u64) -> Result<Vec<Change>, Expired> {
        Ok(self.state.read().ring.after(revision)?.cloned().collect())
    }

    /// Also returns what the change adds to history.
    pub(crate) fn apply(&self, key: Key, value: Option<Value>, revision: u64, now: Instant) -> (Change, usize) {
        let new = value.map(|value| Object::at_revision(value, revision));
        let mut state = self.state.write();
        let previous = match &new {
            Some(new) => state.objects.insert(key.clone(), new.clone()),
            None => state.objects.remove(&key),
        };
        let change = Change { resource: self.resource.clone(), key, revision, new, previous };
        state.watchers.wake(&change);
        let bytes = state.ring.remember(change.clone(), now);
        self.last_change.store(revision, Ordering::Release);
        self.store_revision.store(revision, Ordering::Release);
        (change, bytes)
    }
}
