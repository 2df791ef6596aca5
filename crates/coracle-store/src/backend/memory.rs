//! The backend that keeps nothing.

use std::sync::Arc;

use super::{Backend, Pending, Proposal, Unchanged};
use crate::replica::Replica;
use crate::{Change, CommitError};

pub(crate) struct Memory(pub Arc<Replica>);

impl Backend for Memory {
    fn commit(&self, proposal: Proposal, others: Vec<Unchanged>) -> Pending<'_, Change> {
        let mut publisher = self.0.publisher();
        let outcome = if proposal.revision_in_memory() == proposal.expected && others.iter().all(Unchanged::holds) {
            Ok(publisher.publish(&proposal.collection, proposal.key, proposal.value, self.0.revision() + 1))
        } else {
            Err(CommitError::Stale)
        };
        Box::pin(std::future::ready(outcome))
    }
}
