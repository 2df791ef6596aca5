//! Dropping etcd's old revisions, which it never does unless it is told to.

use std::sync::Arc;
use std::time::Duration;

use tonic::Code;

use super::Shared;
use super::member::explain;

impl Shared {
    /// Each server compacts up to what it had one interval ago. That needs no agreement: whoever is ahead wins.
    pub async fn keep_compacting(self: Arc<Self>, interval: Duration) {
        loop {
            let revision = self.layout.in_etcd(self.replica.revision());
            tokio::time::sleep(interval).await;
            let Ok(member) = self.link.member().await else { continue };
            match member.compact(revision).await {
                Ok(_) => tracing::debug!(revision, "compacted etcd"),
                Err(refusal) if refusal.code() == Code::OutOfRange => {}
                Err(refusal) => tracing::warn!(why = explain(&refusal), "could not compact etcd"),
            }
        }
    }
}
