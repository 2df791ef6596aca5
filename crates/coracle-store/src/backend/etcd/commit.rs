//! A write as one compare-and-swap transaction.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep};
use tonic::{Code, Status};

use super::member::{causes, explain};
use super::messages::{Compare, Operation, Txn, TxnReply};
use super::{PATIENCE, Shared};
use crate::{Change, CommitError, Object, Premise, Proposal, Unchanged};

const BETWEEN_TRIES: Duration = Duration::from_millis(50);
const NO_SPACE: &str = "etcdserver: mvcc: database space exceeded";

/// Offers a value to the watch for as long as its write lasts.
struct InFlight<'a>(&'a Shared, Bytes);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.in_flight.lock().remove(&self.1);
    }
}

enum Failure {
    NoSpace,
    Other(CommitError),
}

impl Shared {
    pub async fn commit(
        &self,
        proposal: Proposal,
        others: Vec<Unchanged>,
        premise: Option<Arc<Premise>>,
    ) -> Result<Change, CommitError> {
        let is_broken = || premise.as_ref().is_some_and(|premise| !self.progress.holds(premise));
        if is_broken() {
            return Err(CommitError::Superseded);
        }
        // A revision that memory has seen replaced never comes back.
        let known = self.replica.revision();
        let previous = proposal.collection.get(&proposal.key);
        if proposal.expected.is_some_and(|at| at <= known && previous.as_ref().is_none_or(|now| now.revision != at)) {
            return Err(CommitError::Stale);
        }
        let (txn, _offered) = self.transaction(&proposal, &others, premise.as_deref())?;
        let outcome = self.carry_out(&proposal, txn).await;
        if matches!(outcome, Err(CommitError::Stale)) && is_broken() {
            return Err(CommitError::Superseded);
        }
        premise.iter().for_each(|premise| premise.pass());
        let revision = outcome?;
        Ok(proposal.collection.change_at(revision).unwrap_or_else(|| {
            let new = proposal.value.map(|value| Object::at_revision(value, revision));
            Change { resource: proposal.collection.resource().clone(), key: proposal.key, revision, new, previous }
        }))
    }

    /// The object's own operation comes first.
    fn transaction(
        &self,
        proposal: &Proposal,
        others: &[Unchanged],
        premise: Option<&Premise>,
    ) -> Result<(Txn, Option<InFlight<'_>>), CommitError> {
        let (layout, resource) = (&self.layout, proposal.collection.resource());
        let path = layout.paths.object(resource, &proposal.key);
        // No key is at revision 1, and 0 would stand for an absent one.
        let expected = proposal.expected.map_or(0, |revision| layout.in_etcd(revision).max(1));
        let mut compare = vec![Compare::is_at(path.clone(), expected)];
        compare.extend(others.iter().map(|Unchanged { collection, key, revision }| {
            Compare::is_at(layout.paths.object(collection.resource(), key), layout.in_etcd(*revision).max(1))
        }));
        compare.extend(premise.map(|premise| {
            Compare::is_unchanged_since(layout.paths.topic(premise.topic.name), layout.in_etcd(premise.revision))
        }));
        let (operation, offered) = match &proposal.value {
            None => (Operation::delete(path), None),
            Some(value) => {
                let bytes = layout.encode(resource, &proposal.key, value).map_err(CommitError::Unavailable)?;
                self.in_flight.lock().insert(bytes.clone(), value.clone());
                (Operation::put(path, bytes.clone()), Some(InFlight(self, bytes)))
            }
        };
        let moved = self.topics.iter().filter(|topic| (topic.is_moved_by)(proposal));
        let moves = moved.map(|topic| Operation::put(layout.paths.topic(topic.name), Bytes::new()));
        Ok((Txn { compare, success: [operation].into_iter().chain(moves).collect() }, offered))
    }

    /// Returns the write's revision, once memory has it.
    async fn carry_out(&self, proposal: &Proposal, mut txn: Txn) -> Result<u64, CommitError> {
        loop {
            match self.send(&txn).await {
                Ok(TxnReply { header, succeeded }) => {
                    let revision = self.layout.in_store(header.revision);
                    if succeeded {
                        return self.await_event(revision).await.map(|()| revision).map_err(CommitError::Uncertain);
                    }
                    // Trying again is of no use until memory shows what won.
                    self.reach(revision).await.map_err(CommitError::Unavailable)?;
                    return Err(CommitError::Stale);
                }
                // A full etcd takes deletes but no puts, and deleting is the way out.
                Err(Failure::NoSpace) if proposal.value.is_none() && txn.success.len() > 1 => txn.success.truncate(1),
                Err(Failure::NoSpace) => return self.despite_no_space(proposal).await,
                Err(Failure::Other(error)) => return Err(error),
            }
        }
    }

    /// Sends it again only if it surely was not proposed: a second copy of a create could land after a delete.
    async fn send(&self, txn: &Txn) -> Result<TxnReply, Failure> {
        let give_up = Instant::now() + PATIENCE;
        loop {
            let member = self.link.member().await.map_err(|why| Failure::Other(CommitError::Unavailable(why)))?;
            let refusal = match member.txn(txn.clone()).await {
                Ok(reply) => return Ok(reply),
                Err(refusal) => refusal,
            };
            let error = match (refusal.code(), refusal.message()) {
                (_, NO_SPACE) => return Err(Failure::NoSpace),
                _ if is_too_large(&refusal) => CommitError::TooLarge,
                _ if is_turned_away(&refusal) && Instant::now() < give_up => {
                    sleep(BETWEEN_TRIES).await;
                    continue;
                }
                _ if is_turned_away(&refusal) => CommitError::Unavailable(explain(&refusal)),
                // The last is the CORRUPT alarm, under which nothing is applied.
                (Code::PermissionDenied | Code::InvalidArgument | Code::DataLoss, _) => {
                    CommitError::Unavailable(explain(&refusal))
                }
                _ => CommitError::Uncertain(explain(&refusal)),
            };
            return Err(Failure::Other(error));
        }
    }

    /// The write that raises etcd's space alarm may be stored, though it is refused.
    async fn despite_no_space(&self, proposal: &Proposal) -> Result<u64, CommitError> {
        self.catch_up().await.map_err(|_| CommitError::Uncertain(NO_SPACE.to_owned()))?;
        let stored = proposal.collection.get(&proposal.key).zip(proposal.value.clone());
        if let Some((now, sent)) = stored
            && Some(now.revision) != proposal.expected
            && Object::at_revision(sent, now.revision).value == now.value
        {
            return Ok(now.revision);
        }
        let advice = "compact and defragment etcd, and then run `etcdctl alarm disarm`";
        Err(CommitError::Unavailable(format!("{NO_SPACE}; {advice}")))
    }
}

/// By etcd's own limit, or by that of its gRPC server, which is a little higher.
fn is_too_large(refusal: &Status) -> bool {
    refusal.message() == "etcdserver: request is too large" || refusal.message().contains("larger than max")
}

/// A leader that is handing over, as one does before it stops, drops what is proposed meanwhile.
fn is_turned_away(refusal: &Status) -> bool {
    matches!(refusal.message(), "etcdserver: no leader" | "etcdserver: too many requests" | "raft proposal dropped")
        || causes(refusal).any(|cause| cause.is::<tonic::ConnectError>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_never_entered_the_log_is_sent_again() {
        assert!(is_turned_away(&Status::unknown("raft proposal dropped")));
        for uncertain in ["request timed out", "leader changed", "server stopped"] {
            assert!(!is_turned_away(&Status::unavailable(format!("etcdserver: {uncertain}"))));
        }
    }
}
