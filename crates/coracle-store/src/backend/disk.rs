//! The backend on one file: a thread commits whatever has queued up with a single fsync.
//!
//! Start at `data_file.rs`, which opens the file, and `appender.rs`, which writes to it.

mod appender;
mod data_file;
mod revision_file;
mod storage;
#[cfg(test)]
mod tests;
mod untouched;

use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;

use self::appender::Appender;
pub use self::data_file::DataFile;
use self::revision_file::RevisionFile;
use super::disk_format::Record;
use super::{Backend, Pending, Proposal, Unchanged};
use crate::replica::Replica;
use crate::{Change, Codec, CommitError, OpenError, Snapshot, Store, codec};

const MOST_PER_COMMIT: usize = 2048;

struct Job {
    proposal: Proposal,
    others: Vec<Unchanged>,
    record: Record,
    reply: oneshot::Sender<Result<Change, CommitError>>,
}

struct Disk {
    codec: Codec,
    /// The writer's, and gone with it.
    file: Weak<Mutex<Appender>>,
    queue: RwLock<Option<mpsc::Sender<Job>>>,
    writer: Mutex<Option<JoinHandle<()>>>,
    failure: Arc<OnceLock<String>>,
}

impl Disk {
    /// `contents` is what the file holds.
    fn start(
        file: Appender,
        contents: &Snapshot,
        codec: Codec,
        revision_file: Option<RevisionFile>,
    ) -> Result<Store, OpenError> {
        let (replica, failure) = (Arc::new(contents.to_replica()), Arc::default());
        let writer = Writer {
            file: Arc::new(Mutex::new(file)),
            revision_file,
            replica: replica.clone(),
            failure: Arc::clone(&failure),
        };
        let ((queue, jobs), file) = (mpsc::channel(), Arc::downgrade(&writer.file));
        let thread = std::thread::Builder::new().name("coracle-disk".into()).spawn(move || writer.run(&jobs));
        let writer = Mutex::new(Some(thread.map_err(OpenError::unreadable)?));
        Ok(Store::new(Disk { codec, file, queue: RwLock::new(Some(queue)), writer, failure }, replica))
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
        if let Some(queue) = &*self.queue.read() {
            // A job that is dropped unanswered reads as closed below.
            let _ = queue.send(Job { proposal, others, record, reply });
        }
        let closed = |_| Err(CommitError::Unavailable("the store is closed".to_owned()));
        Box::pin(async move { outcome.await.unwrap_or_else(closed) })
    }

    fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
    }

    fn defer_syncs(&self, defers: bool) -> Result<(), CommitError> {
        let outcome = self.file.upgrade().map_or(Ok(()), |file| file.lock().defer_syncs(defers));
        outcome.map_err(|error| CommitError::Unavailable(format!("cannot write to the data folder: {error}")))
    }

    fn close(&self) {
        self.queue.write().take();
        if let Some(thread) = self.writer.lock().take() {
            let _ = thread.join();
        }
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.close();
    }
}

/// A commit costs as much as a dozen writes in it. So while several are writing, it waits a moment for as long as
/// more keep coming. A lone writer never waits.
fn gather(first: Job, jobs: &mpsc::Receiver<Job>, last_batch: usize) -> Vec<Job> {
    const PAUSE: Duration = Duration::from_micros(250);
    const MOST_PAUSES: usize = 6;
    const WORTH_A_COMMIT: usize = 16;
    let mut batch: Vec<_> = std::iter::once(first).chain(jobs.try_iter()).take(MOST_PER_COMMIT).collect();
    for _ in 0..MOST_PAUSES {
        let before = batch.len();
        if before >= WORTH_A_COMMIT || before.max(last_batch) < 3 {
            break;
        }
        std::thread::sleep(PAUSE);
        batch.extend(jobs.try_iter().take(MOST_PER_COMMIT - before));
        if batch.len() == before {
            break;
        }
    }
    batch
}

struct Writer {
    file: Arc<Mutex<Appender>>,
    revision_file: Option<RevisionFile>,
    replica: Arc<Replica>,
    failure: Arc<OnceLock<String>>,
}

impl Writer {
    fn run(mut self, jobs: &mpsc::Receiver<Job>) {
        let mut writers = 1;
        while let Ok(first) = jobs.recv() {
            let batch = gather(first, jobs, writers);
            writers = batch.len();
            self.commit(batch);
        }
    }

    fn commit(&mut self, batch: Vec<Job>) {
        let revisions = self.order(&batch);
        // After a failed fsync nobody knows what the file holds, so no later write may succeed.
        if let (None, Some(&last)) = (self.failure.get(), revisions.iter().flatten().next_back()) {
            let accepted = batch.iter().zip(&revisions).filter_map(|(job, revision)| Some(job.record.at((*revision)?)));
            let mut file = self.file.lock();
            match file.write(accepted, last) {
                Ok(()) if !file.is_synced() => {}
                Ok(()) => self.revision_file.iter_mut().for_each(|revision_file| revision_file.record(last)),
                Err(error) => {
                    let advice = "free some space or mend the disk, and then restart Coracle";
                    let failure =
                        self.failure.get_or_init(|| format!("cannot write to the data folder: {error}; {advice}"));
                    tracing::error!("{failure}");
                }
            }
        }
        let mut publisher = self.replica.publisher();
        for (Job { proposal, reply, .. }, revision) in batch.into_iter().zip(revisions) {
            let _ = reply.send(match (self.failure.get(), revision) {
                (Some(failure), _) => Err(CommitError::Unavailable(failure.clone())),
                (None, None) => Err(CommitError::Stale),
                (None, Some(revision)) => {
                    Ok(publisher.publish(&proposal.collection, proposal.key, proposal.value, revision))
                }
            });
        }
    }

    /// Gives a revision to each job whose precondition holds after those before it.
    fn order(&self, batch: &[Job]) -> Vec<Option<u64>> {
        let mut revision = self.replica.revision();
        let mut written = FxHashMap::default();
        let accept = batch.iter().map(|Job { proposal, others, .. }| {
            let own = (proposal.collection.resource(), &proposal.key);
            let current = written.get(&own).copied().unwrap_or_else(|| proposal.revision_in_memory());
            let others_hold = others
                .iter()
                .all(|other| !written.contains_key(&(other.collection.resource(), &other.key)) && other.holds());
            (current == proposal.expected && others_hold).then(|| {
                revision += 1;
                written.insert(own, proposal.value.is_some().then_some(revision));
                revision
            })
        });
        accept.collect()
    }
}
