//! Taking a snapshot of a running cluster, in process or through `/coracle/v1/snapshot`.

use std::sync::Arc;

use coracle_api::Api;
use coracle_auth::{ClusterKeys, MASTERS};
use coracle_http::{Control, ControlReply, ControlRequest};
use coracle_object::Status;
use coracle_store::{Archive, Codec};
use futures_util::future::BoxFuture;

use crate::{Cluster, Error, Snapshot};

pub(crate) struct Snapshots {
    pub api: Arc<Api>,
    pub keys: Arc<ClusterKeys>,
    pub codec: Codec,
    /// A first pass encodes every object on a thread of its own, so requests take turns at it.
    pub first_pass: tokio::sync::Mutex<()>,
}

impl Cluster {
    /// Every object as of one revision, with every write that has been acknowledged. The cluster goes on meanwhile.
    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        self.snapshots.take().await.map_err(|problem| Error::Snapshot { problem })
    }
}

/// For work that grows with the cluster, and would hold up requests.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> Result<T, String> + Send + 'static) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())?
}

impl Snapshots {
    async fn take(&self) -> Result<Snapshot, String> {
        let objects = self.api.store().snapshot().await.map_err(|error| error.to_string())?;
        let (taken, codec) = (self.api.now(), self.codec.clone());
        let objects = aside(move || Archive::seal(&objects, &codec).map_err(|error| error.to_string())).await?;
        Ok(Snapshot { objects, keys: self.keys.clone(), taken })
    }
}

impl Control for Snapshots {
    fn serve<'a>(&'a self, request: ControlRequest<'a>) -> BoxFuture<'a, Result<ControlReply, Status>> {
        Box::pin(async move {
            match (request.method, request.rest) {
                // A role that may `get` every URL is meant to be read-only, and the keys would make it an administrator.
                ("GET", "") if !request.user.is_in(MASTERS) => {
                    let why = format!("a snapshot holds the cluster's keys, so only {MASTERS} may GET one; use POST");
                    return Err(Status::new(403, "Forbidden", why));
                }
                ("GET" | "POST", "") => {}
                _ => return Err(request.unsupported()),
            }
            let _turn = self.first_pass.lock().await;
            let snapshot = self.take().await.map_err(Status::internal)?;
            let pieces = aside(move || snapshot.to_pieces()).await.map_err(Status::internal)?;
            Ok(ControlReply::Bytes(pieces))
        })
    }
}
