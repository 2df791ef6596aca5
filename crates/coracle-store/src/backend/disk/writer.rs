//! Committing a batch of proposals: in order, to the file, and then to memory.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use tokio::sync::oneshot;

use super::appender::Appender;
use super::revision_file::RevisionFile;
use crate::backend::disk_format::Record;
use crate::backend::{Proposal, Unchanged};
use crate::replica::Replica;
use crate::{Change, CommitError};

pub(super) struct Job {
    pub proposal: Proposal,
    pub others: Vec<Unchanged>,
    pub record: Record,
    pub reply: oneshot::Sender<Result<Change, CommitError>>,
}

pub(super) struct Writer {
    pub file: Appender,
    pub revision_file: Option<RevisionFile>,
    pub replica: Arc<Replica>,
    pub failure: Arc<OnceLock<String>>,
}

impl Writer {
    pub fn commit(&mut self, batch: Vec<Job>) {
        let revisions = self.order(&batch);
        let accepted = batch.iter().zip(&revisions).filter_map(|(job, revision)| Some(job.record.at((*revision)?)));
        let accepted: Vec<_> = accepted.collect();
        if let Some(last) = accepted.last()
            && self.unless_failed(|file| file.write(&accepted)).is_ok()
            && let Some(revision_file) = self.revision_file.as_mut().filter(|_| self.file.is_synced())
        {
            revision_file.record(last.revision);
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

    /// After a failed fsync nobody knows what the file holds, so no later write may succeed.
    pub fn unless_failed(
        &mut self,
        write: impl FnOnce(&mut Appender) -> Result<(), redb::Error>,
    ) -> Result<(), String> {
        if self.failure.get().is_none()
            && let Err(error) = write(&mut self.file)
        {
            let advice = "free some space or mend the disk, and then restart Coracle";
            let failure = self.failure.get_or_init(|| format!("cannot write to the data folder: {error}; {advice}"));
            tracing::error!("{failure}");
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Leaves everything in the database. If that fails, the log still has it.
    pub fn close(mut self) {
        let _ = self.unless_failed(|file| file.checkpoint(&[]));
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
