//! The copy of everything in memory, which only a backend advances.

#[cfg(feature = "etcd")]
mod shared;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use coracle_object::{GroupResource, Key, Value};
use parking_lot::{Mutex, MutexGuard, RwLock};
use rustc_hash::FxHashMap;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::Instant;

use crate::history::Cap;
use crate::{Change, Collection, Entry, Snapshot};

pub(crate) struct Replica {
    collections: RwLock<FxHashMap<GroupResource, Arc<Collection>>>,
    revision: Arc<AtomicU64>,
    /// Where every resource's history starts, if other servers hand out revisions too; otherwise 0.
    history_start: AtomicU64,
    publishing: Mutex<Publishing>,
}

#[derive(Default)]
struct Publishing {
    subscribers: Vec<UnboundedSender<Change>>,
    history_cap: Cap,
}

/// The right to apply changes, which one caller has at a time.
pub(crate) struct Publisher<'a> {
    replica: &'a Replica,
    state: MutexGuard<'a, Publishing>,
}

impl Publisher<'_> {
    pub fn follow(&mut self) -> UnboundedReceiver<Change> {
        let (sender, receiver) = unbounded_channel();
        self.state.subscribers.retain(|subscriber| !subscriber.is_closed());
        self.state.subscribers.push(sender);
        receiver
    }

    pub fn publish(&mut self, collection: &Collection, key: Key, value: Option<Value>, revision: u64) -> Change {
        let now = Instant::now();
        let (change, bytes) = collection.apply(key, value, revision, now);
        self.tell_subscribers(&change);
        if self.state.history_cap.count(&change, bytes, now) {
            self.state.history_cap.trim(self.replica.collections.read().values(), now);
        }
        change
    }

    fn tell_subscribers(&mut self, change: &Change) {
        self.state.subscribers.retain(|subscriber| subscriber.send(change.clone()).is_ok());
    }
}

impl Replica {
    /// Revision 0 means "any" to clients, so an empty store is at 1.
    pub const EMPTY_REVISION: u64 = 1;

    pub fn new(revision: u64) -> Replica {
        Replica {
            collections: RwLock::default(),
            revision: Arc::new(AtomicU64::new(revision)),
            history_start: AtomicU64::new(0),
            publishing: Mutex::default(),
        }
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    /// Unless the backend is shared, a resource's history starts when it is first asked for.
    pub fn collection(&self, resource: &GroupResource) -> Arc<Collection> {
        if let Some(found) = self.collections.read().get(resource) {
            return found.clone();
        }
        let create = || {
            let floor = Some(self.history_start.load(Ordering::Acquire)).filter(|start| *start != 0);
            Arc::new(Collection::new(resource.clone(), self.revision.clone(), floor.unwrap_or_else(|| self.revision())))
        };
        self.collections.write().entry(resource.clone()).or_insert_with(create).clone()
    }

    pub fn publisher(&self) -> Publisher<'_> {
        Publisher { replica: self, state: self.publishing.lock() }
    }

    /// Holds writes back only while it copies the pointers.
    pub fn snapshot(&self) -> Snapshot {
        let _no_writes = self.publisher();
        let mut collections: Vec<_> = self.collections.read().values().cloned().collect();
        collections.sort_unstable_by(|one, other| one.resource().cmp(other.resource()));
        let mut entries = Vec::new();
        for collection in collections {
            entries.extend(collection.state.read().objects.iter().map(|(key, object)| Entry {
                resource: collection.resource().clone(),
                key: key.clone(),
                object: object.clone(),
            }));
        }
        Snapshot { revision: self.revision(), entries: entries.into() }
    }

    pub fn subscribe(&self) -> (Vec<Change>, UnboundedReceiver<Change>) {
        let mut publisher = self.publisher();
        let mut snapshot = Vec::new();
        for (resource, collection) in self.collections.read().iter() {
            snapshot.extend(collection.state.read().objects.iter().map(|(key, object)| Change {
                resource: resource.clone(),
                key: key.clone(),
                revision: object.revision,
                new: Some(object.clone()),
                previous: None,
            }));
        }
        snapshot.sort_unstable_by_key(|change| change.revision);
        (snapshot, publisher.follow())
    }
}
