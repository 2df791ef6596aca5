//! The interface between the store and whatever orders and persists its writes.
//!
//! Start at the `Backend` trait below, and `memory.rs`, the simplest one. The others are `disk` and `etcd`.

pub(crate) mod disk;
mod disk_format;
#[cfg(feature = "etcd")]
pub(crate) mod etcd;
mod journal;
pub(crate) mod memory;
mod row;

use std::pin::Pin;
use std::sync::Arc;

use coracle_object::{Key, Value};

use crate::{Change, Collection, CommitError, Premise};

/// A compare-and-swap on one key.
pub struct Proposal {
    pub collection: Arc<Collection>,
    pub key: Key,
    /// The revision that the key must be at, or `None` if it must be absent.
    pub expected: Option<u64>,
    /// `None` removes the key.
    pub value: Option<Value>,
}

impl Proposal {
    fn revision_in_memory(&self) -> Option<u64> {
        self.collection.get(&self.key).map(|object| object.revision)
    }
}

/// That another object is still at a revision, which a write may depend on.
#[derive(Clone)]
pub struct Unchanged {
    pub collection: Arc<Collection>,
    pub key: Key,
    pub revision: u64,
}

impl Unchanged {
    /// As far as memory knows.
    pub fn holds(&self) -> bool {
        self.collection.get(&self.key).is_some_and(|object| object.revision == self.revision)
    }
}

pub(crate) type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, CommitError>> + Send + 'a>>;

/// A backend may share its keys with other processes, so nothing above it relies on a lock in this one.
pub(crate) trait Backend: Send + Sync {
    /// Answers once the change is as durable as this backend gets, and has been applied to memory.
    /// Dropping the future does not take the proposal back.
    fn commit(&self, proposal: Proposal, others: Vec<Unchanged>) -> Pending<'_, Change>;

    /// What to wait for until memory holds every write acknowledged anywhere; `None` if it always does.
    fn catch_up(&self) -> Option<Pending<'_, ()>> {
        None
    }

    /// Whether other processes write to it too. Only then are premises checked.
    fn is_shared(&self) -> bool {
        false
    }

    fn holds(&self, _premise: &Premise) -> bool {
        true
    }

    /// Why it cannot be reached for now, if it cannot.
    fn outage(&self) -> Option<String> {
        None
    }

    /// Why writes are being refused, if they are.
    fn failure(&self) -> Option<String> {
        None
    }

    /// See [`Store::before_serving`](crate::Store::before_serving).
    fn defer_syncs(&self, _defers: bool) -> Result<(), CommitError> {
        Ok(())
    }

    /// Finishes what was proposed, and lets go of the storage.
    fn close(&self) {}
}
