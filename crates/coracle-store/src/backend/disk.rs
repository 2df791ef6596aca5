//! The backend on a database file and its write-ahead log: whatever has queued up is committed with a single fsync.
//!
//! Start at `data_file.rs`, which opens the files, and `appender.rs`, which writes to them.

mod appender;
mod data_file;
mod queue;
mod revision_file;
mod storage;
#[cfg(test)]
mod tests;
mod untouched;
pub(super) mod wal;
mod writer;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::appender::Appender;
pub use self::data_file::DataFile;
use self::queue::Queue;
use self::revision_file::RevisionFile;
use self::writer::{Job, Writer};
use super::disk_format::Record;
use super::{Backend, Pending, Proposal, Unchanged};
use crate::{Change, Codec, CommitError, OpenError, Snapshot, Store, codec};

struct Disk {
    codec: Codec,
    queue: Arc<Queue>,
    thread: Mutex<Option<JoinHandle<()>>>,
    failure: Arc<OnceLock<String>>,
    syncs: bool,
    defers_syncs: AtomicBool,
}

impl Disk {
    /// `contents` is what the file holds.
    fn start(
        file: Appender,
        contents: &Snapshot,
        codec: Codec,
        revision_file: Option<RevisionFile>,
        syncs: bool,
    ) -> Result<Store, OpenError> {
        let (replica, failure) = (Arc::new(contents.to_replica()), Arc::default());
        let writer = Writer { file, revision_file, replica: replica.clone(), failure: Arc::clone(&failure) };
        let queue = Arc::new(Queue::new(writer));
        let shared = queue.clone();
        let thread = std::thread::Builder::new().name("coracle-disk".into()).spawn(move || shared.run());
        let thread = Mutex::new(Some(thread.map_err(OpenError::unreadable)?));
        Ok(Store::new(Disk { codec, queue, thread, failure, syncs, defers_syncs: false.into() }, replica))
    }
}

impl Backend for Disk {
    fn commit(&self, proposal: Proposal, others: Vec<Unchanged>) -> Pending<'_, Change> {
        let (resource, key) = (proposal.collection.resource(), &proposal.key);
        let record = match proposal.value.as_ref().map(|value| self.codec.encode(resource, key, value)).transpose() {
            Ok(bytes) => Record { path: codec::path(resource, key), bytes },
            Err(error) => return Box::pin(std::future::ready(Err(CommitError::Unavailable(error.to_string())))),
        };
        let (reply, outcome) = oneshot::channel();
        let duty = self.queue.push(Job { proposal, others, record, reply });
        Box::pin(async move {
            if let Some(duty) = duty {
                duty.discharge(self.syncs && !self.defers_syncs.load(Ordering::Relaxed)).await;
            }
            outcome.await.unwrap_or_else(|_| Err(CommitError::Unavailable("the store is closed".to_owned())))
        })
    }

    fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
    }

    fn defer_syncs(&self, defers: bool) -> Result<(), CommitError> {
        self.defers_syncs.store(defers, Ordering::Relaxed);
        let outcome = self.queue.with_writer(|writer| writer.unless_failed(|file| file.defer_syncs(defers)));
        outcome.unwrap_or(Ok(())).map_err(CommitError::Unavailable)
    }

    fn close(&self) {
        self.queue.close();
        if let Some(thread) = self.thread.lock().take() {
            let _ = thread.join();
        }
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.close();
    }
}
