//! Catching up: learning etcd's revision, with one read for all who ask at once, and waiting for it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::layout::Label;
use super::member::Member;
use super::{PATIENCE, Shared, Trouble};
use crate::CommitError;

const BETWEEN_TRIES: Duration = Duration::from_millis(50);

type Asker = oneshot::Sender<Result<u64, String>>;
pub(super) type Barriers = mpsc::UnboundedSender<Asker>;

impl Shared {
    pub async fn catch_up(&self) -> Result<(), CommitError> {
        let (asker, answer) = oneshot::channel();
        // With nobody to answer, the asker is dropped.
        let _ = self.barriers.send(asker);
        let latest = match timeout(PATIENCE, answer).await {
            Ok(Ok(latest)) => latest,
            _ => Err(self.why_silent()),
        };
        self.reach(latest.map_err(CommitError::Unavailable)?).await.map_err(CommitError::Unavailable)
    }

    /// A read answers only those who asked before it was sent.
    pub async fn serve_barriers(self: Arc<Self>, mut askers: mpsc::UnboundedReceiver<Asker>) {
        let mut batch = Vec::new();
        while askers.recv_many(&mut batch, usize::MAX).await > 0 {
            let latest = timeout(PATIENCE, self.latest()).await.unwrap_or_else(|_| Err(self.why_silent()));
            batch.drain(..).for_each(|asker| _ = asker.send(latest.clone()));
        }
    }

    fn why_silent(&self) -> String {
        self.link.outage().unwrap_or_else(|| "etcd does not answer".to_owned())
    }

    async fn latest(&self) -> Result<u64, String> {
        loop {
            let member = self.link.member().await?;
            tokio::select! {
                read = self.latest_of(&member) => match read {
                    Ok(revision) => return Ok(revision),
                    Err(_) => sleep(BETWEEN_TRIES).await,
                },
                () = self.link.left(&member) => {}
            }
        }
    }

    /// The cluster's revision, if etcd still holds the history that the replica came from.
    pub async fn latest_of(&self, member: &Member) -> Result<u64, Trouble> {
        at_least(self.replica.revision(), || self.read_revision(member)).await
    }

    async fn read_revision(&self, member: &Member) -> Result<u64, Trouble> {
        let read = member.get(self.layout.paths.label(), 0).await?;
        if read.kvs.first().and_then(|stored| Label::parse(&stored.value).ok()).as_ref() != Some(&self.layout.label) {
            return Err(Trouble::Replaced("the cluster's data in etcd has been removed or replaced"));
        }
        Ok(self.layout.in_store(read.header.revision))
    }
}

/// In many releases of etcd, a member that was paused can answer a quorum read from the past. So it is asked twice.
async fn at_least<F: Future<Output = Result<u64, Trouble>>>(known: u64, read: impl Fn() -> F) -> Result<u64, Trouble> {
    for _ in 0..2 {
        let latest = read().await?;
        if latest >= known {
            return Ok(latest);
        }
    }
    Err(Trouble::Replaced("etcd has gone back to an earlier revision"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn one_stale_read_is_not_taken_for_a_restore() {
        let outcome = async |reads: [u64; 2]| {
            let reads = std::cell::RefCell::new(reads.into_iter());
            at_least(10, || std::future::ready(Ok(reads.borrow_mut().next().unwrap()))).await
        };
        assert!(matches!(outcome([9, 11]).await, Ok(11)));
        assert!(matches!(outcome([9, 9]).await, Err(Trouble::Replaced(_))));
    }
}
