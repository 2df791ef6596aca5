//! The backend on one file: a thread commits whatever has queued up with a single fsync.

use std::path::Path;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;

use parking_lot::{Mutex, RwLock};
use redb::Database;
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;

use super::disk_format::{self, Record};
use super::{Backend, Pending, Proposal};
use crate::replica::Replica;
use crate::{Change, CommitError, OpenError};

const MOST_PER_COMMIT: usize = 2048;

struct Job {
    proposal: Proposal,
    record: Record,
    reply: oneshot::Sender<Result<Change, CommitError>>,
}

pub(crate) struct Disk {
    queue: RwLock<Option<mpsc::Sender<Job>>>,
    writer: Mutex<Option<JoinHandle<()>>>,
    failure: Arc<OnceLock<String>>,
}

impl Disk {
    pub fn open(path: &Path) -> Result<(Disk, Arc<Replica>), OpenError> {
        let (database, replica) = disk_format::open(path)?;
        let (replica, failure) = (Arc::new(replica), Arc::default());
        let writer = Writer { database, replica: replica.clone(), failure: Arc::clone(&failure) };
        let (queue, jobs) = mpsc::channel();
        let thread = std::thread::Builder::new().name("coracle-disk".into()).spawn(move || writer.run(&jobs));
        let thread = thread.map_err(|error| OpenError::Unreadable(error.to_string()))?;
        Ok((Disk { queue: RwLock::new(Some(queue)), writer: Mutex::new(Some(thread)), failure }, replica))
    }
}

impl Backend for Disk {
    fn commit(&self, proposal: Proposal) -> Pending<'_, Change> {
        let record = Record::new(proposal.collection.resource(), &proposal.key, proposal.value.as_ref());
        let (reply, outcome) = oneshot::channel();
        if let Some(queue) = &*self.queue.read() {
            // A job that is dropped unanswered reads as closed below.
            let _ = queue.send(Job { proposal, record, reply });
        }
        let closed = |_| Err(CommitError::Unavailable("the store is closed".to_owned()));
        Box::pin(async move { outcome.await.unwrap_or_else(closed) })
    }

    fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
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

struct Writer {
    database: Database,
    replica: Arc<Replica>,
    failure: Arc<OnceLock<String>>,
}

impl Writer {
    fn run(self, jobs: &mpsc::Receiver<Job>) {
        while let Ok(first) = jobs.recv() {
            self.commit(std::iter::once(first).chain(jobs.try_iter()).take(MOST_PER_COMMIT).collect());
        }
    }

    fn commit(&self, mut batch: Vec<Job>) {
        let revisions = self.order(&batch);
        // After a failed fsync nobody knows what the file holds, so no later write may succeed.
        if let (None, Some(&last)) = (self.failure.get(), revisions.iter().flatten().next_back()) {
            let accepted =
                batch.iter_mut().zip(&revisions).filter_map(|(job, revision)| Some((&mut job.record, (*revision)?)));
            if let Err(error) = disk_format::write(&self.database, accepted, last) {
                tracing::error!(%error, "cannot write to the data folder; refusing writes until a restart");
                self.failure.get_or_init(|| format!("cannot write to the data folder: {error}"));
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
        let accept = batch.iter().map(|Job { proposal, record, .. }| {
            let current = written.get(&record.path).copied().unwrap_or_else(|| proposal.revision_in_memory());
            (current == proposal.expected).then(|| {
                revision += 1;
                written.insert(&record.path, proposal.value.is_some().then_some(revision));
                revision
            })
        });
        accept.collect()
    }
}
