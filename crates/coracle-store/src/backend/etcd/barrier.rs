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
        let known = self.replica.revision();
        let read = member.get(self.layout.paths.label(), 0).await?;
        let latest = self.layout.in_store(read.header.revision);
        if read.kvs.first().and_then(|stored| Label::parse(&stored.value).ok()).as_ref() != Some(&self.layout.label) {
            return Err(Trouble::Replaced("the cluster's data in etcd has been removed or replaced"));
        }
        if latest < known {
            return Err(Trouble::Replaced("etcd has gone back to an earlier revision"));
        }
        Ok(latest)
    }
}
