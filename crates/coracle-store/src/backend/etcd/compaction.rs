//! Dropping etcd's old revisions, which it never does unless it is told to.

use std::sync::Arc;
use std::time::Duration;

use tonic::Code;

use super::member::{Member, explain};
use super::{EtcdError, Shared};

/// With its own authorization on, a newer etcd keeps compaction for `root`. Up to revision 0 there is nothing to drop.
pub(super) async fn is_permitted(member: &Member) -> bool {
    !member.compact(0).await.is_err_and(|refusal| refusal.code() == Code::PermissionDenied)
}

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
                Err(refusal) if refusal.code() == Code::PermissionDenied => {
                    tracing::error!("{}; give this server's user the role root", EtcdError::MayNotCompact);
                }
                Err(refusal) => tracing::warn!(why = explain(&refusal), "could not compact etcd"),
            }
        }
    }
}
