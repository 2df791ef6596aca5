//! The store as its users see it.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use coracle_object::json::MOST_LEVELS;
use coracle_object::{GroupResource, Key, Value};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::backend::memory::Memory;
use crate::backend::{Backend, Proposal, Unchanged};
use crate::object::Allowance;
use crate::replica::Replica;
use crate::{Change, Codec, Collection, CommitError, DataFile, Encoding, Object, OpenError, Premise, Snapshot};

const CACHED_ENCODING_BYTES: usize = 64 << 20;

pub struct Store {
    replica: Arc<Replica>,
    backend: Box<dyn Backend>,
    allowance: Arc<Allowance>,
}

impl Store {
    pub fn get(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.collection(resource).get(&Key::new(namespace, name))
    }

    pub fn in_memory() -> Store {
        let replica = Arc::new(Replica::new(Replica::EMPTY_REVISION));
        Store::new(Memory(replica.clone()), replica)
    }

    /// In memory, and sharing the snapshot's objects.
    pub fn forked_from(snapshot: &Snapshot) -> Store {
        let replica = Arc::new(snapshot.to_replica());
        Store::new(Memory(replica.clone()), replica)
    }

    /// Opens or creates a database file without encryption, and holds its lock until closed or dropped.
    pub fn on_disk(file: &Path) -> Result<Store, OpenError> {
        let codec = Codec::default();
        if file.exists() { DataFile::read(file, codec)? } else { DataFile::new(file, codec, Snapshot::empty()) }.open()
    }

    pub(crate) fn new(backend: impl Backend + 'static, replica: Arc<Replica>) -> Store {
        Store { replica, backend: Box::new(backend), allowance: Arc::new(Allowance(CACHED_ENCODING_BYTES.into())) }
    }

    pub fn revision(&self) -> u64 {
        self.replica.revision()
    }

    pub fn collection(&self, resource: &GroupResource) -> Arc<Collection> {
        self.replica.collection(resource)
    }

    /// Answers once the change is durable and can be read.
    pub async fn commit(&self, proposal: Proposal) -> Result<Change, CommitError> {
        self.commit_if(proposal, Vec::new()).await
    }

    /// As [`Store::commit`], but it is also stale if any of the other objects has changed before it.
    pub async fn commit_if(&self, proposal: Proposal, others: Vec<Unchanged>) -> Result<Change, CommitError> {
        // What the JSON parser would refuse could not be loaded again.
        if proposal.value.as_ref().is_some_and(|value| value.extent().levels > MOST_LEVELS) {
            return Err(CommitError::TooDeep(MOST_LEVELS));
        }
        self.backend.commit(proposal, others).await
    }

    /// Waits until reads see every write that has been acknowledged.
    pub async fn catch_up(&self) -> Result<(), CommitError> {
        match self.backend.catch_up() {
            Some(pending) => pending.await,
            None => Ok(()),
        }
    }

    /// Whether other servers write to the same backend, so that memory may be behind.
    pub fn is_shared(&self) -> bool {
        self.backend.is_shared()
    }

    /// Whether it holds as far as memory knows.
    pub fn holds(&self, premise: &Premise) -> bool {
        self.backend.holds(premise)
    }

    /// Why the backend cannot be reached for now, if it cannot.
    pub fn outage(&self) -> Option<String> {
        self.backend.outage()
    }

    /// Everything there is, oldest first, and then every later change in order. The receiver has no bound,
    /// so it is for readers in this process that keep up.
    pub fn subscribe(&self) -> (Vec<Change>, UnboundedReceiver<Change>) {
        self.replica.subscribe()
    }

    /// As [`Store::subscribe`], without what there is already.
    pub fn follow(&self) -> UnboundedReceiver<Change> {
        self.replica.publisher().follow()
    }

    /// Everything as of one revision, with every write that has been acknowledged.
    pub async fn snapshot(&self) -> Result<Snapshot, CommitError> {
        self.catch_up().await?;
        Ok(self.replica.snapshot())
    }

    /// An object's bytes, encoded at most once while the cache has room.
    pub fn encoded<E>(
        &self,
        object: &Object,
        encoding: Encoding,
        encode: impl FnOnce(&Value) -> Result<Vec<u8>, E>,
    ) -> Result<Bytes, E> {
        object.encoded(encoding, &self.allowance, encode)
    }

    /// Runs the work of a start, during which no client is answered. A store that has never held anything then syncs
    /// once at the end, and not for each write: a crash meanwhile loses nothing that anyone knew of.
    pub async fn before_serving<T>(&self, work: impl Future<Output = T>) -> Result<T, CommitError> {
        if self.revision() > Replica::EMPTY_REVISION {
            return Ok(work.await);
        }
        self.backend.defer_syncs(true)?;
        let outcome = work.await;
        self.backend.defer_syncs(false).map(|()| outcome)
    }

    /// Why writes are being refused, if they are.
    pub fn failure(&self) -> Option<String> {
        self.backend.failure()
    }

    /// Finishes the writes under way and lets go of the storage.
    pub fn close(&self) {
        self.backend.close();
    }
}
