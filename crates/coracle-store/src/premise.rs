//! What a write assumes of other objects than its own. A backend that servers share checks it in the same transaction.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Proposal;

/// A class of writes that others may assume have not happened.
#[derive(Debug)]
pub struct Topic {
    /// Stored, so it is the same in every release.
    pub name: &'static str,
    pub is_moved_by: fn(&Proposal) -> bool,
}

/// That a topic has not moved since a revision.
#[derive(Debug)]
pub struct Premise {
    pub topic: &'static Topic,
    pub revision: u64,
    is_lasting: bool,
    is_passed: AtomicBool,
}

tokio::task_local! {
    static CURRENT: Option<Arc<Premise>>;
}

impl Premise {
    /// Binds writes until one of them has got past it.
    pub fn of_first_write(topic: &'static Topic, revision: u64) -> Arc<Premise> {
        Arc::new(Premise { topic, revision, is_lasting: false, is_passed: AtomicBool::new(false) })
    }

    pub fn of_every_write(topic: &'static Topic, revision: u64) -> Arc<Premise> {
        Arc::new(Premise { topic, revision, is_lasting: true, is_passed: AtomicBool::new(false) })
    }

    /// Runs `work` with its commits bound by this.
    pub fn over<F: Future>(self: &Arc<Self>, work: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(Some(self.clone()), work)
    }

    /// Hands the caller's premise on to work that is about to be spawned.
    pub fn inherited_by<F: Future>(work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(Premise::current(), work)
    }

    /// Whether a write has got past it, or may have.
    pub fn is_passed(&self) -> bool {
        self.is_passed.load(Ordering::Relaxed)
    }

    #[cfg(feature = "etcd")]
    pub(crate) fn pass(&self) {
        self.is_passed.store(true, Ordering::Relaxed);
    }

    /// What binds the calling task's next commit.
    pub(crate) fn current() -> Option<Arc<Premise>> {
        CURRENT.try_with(Clone::clone).ok().flatten().filter(|premise| premise.is_lasting || !premise.is_passed())
    }
}
