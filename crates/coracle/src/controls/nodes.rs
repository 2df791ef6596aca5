//! Failing and restoring a simulated node.

use std::time::Duration;

use coracle_api::Patch;
use coracle_controllers::{NODE_FAILED, is_simulated};
use coracle_http::ControlRequest;
use coracle_object::resources::NODES;
use coracle_object::text::quote;
use coracle_object::{Status, Value, value};

use super::{Controls, refused};
use crate::{Cluster, Error};

/// For controllers that are too busy with other things to fall idle.
const PATIENCE: Duration = Duration::from_secs(5);

impl Cluster {
    /// Silences a simulated node. It turns unreachable, its Pods stop changing, and those that are deleted hang.
    /// They are evicted when their toleration runs out, which is after five minutes unless they say otherwise.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), coracle::Error> {
    /// let cluster = coracle::Cluster::builder().nodes(2).start().await?;
    /// cluster.fail_node("coracle-1").await?;
    /// cluster.advance_clock(Duration::from_secs(300)).await?;
    /// cluster.restore_node("coracle-1").await?;
    /// # Ok(())
    /// # }
    /// ```
    pub async fn fail_node(&self, name: &str) -> Result<(), Error> {
        self.controls.set_node_failed(name, true).await.map_err(refused)
    }

    /// Undoes [`Cluster::fail_node`]: the node turns ready, and catches up with its Pods.
    pub async fn restore_node(&self, name: &str) -> Result<(), Error> {
        self.controls.set_node_failed(name, false).await.map_err(refused)
    }
}

pub(super) async fn serve(controls: &Controls, request: ControlRequest<'_>) -> Result<Value, Status> {
    let ("POST", Some((name, action @ ("fail" | "restore")))) = (request.method, request.rest.rsplit_once('/')) else {
        return Err(request.unsupported());
    };
    controls.set_node_failed(name, action == "fail").await?;
    Ok(value!({ "name": name, "failed": action == "fail" }))
}

impl Controls {
    async fn set_node_failed(&self, name: &str, has_failed: bool) -> Result<(), Status> {
        self.api.store().catch_up().await.map_err(Status::internal)?;
        let node = self.api.stored(&NODES, "", name).ok_or_else(|| {
            Status::new(404, "NotFound", format!("there is no node {}; `kubectl get nodes` lists them", quote(name)))
        })?;
        if !is_simulated(&node.value) {
            let message = format!("the node {} is not simulated; stop or start its kubelet instead", quote(name));
            return Err(Status::bad_request(message));
        }
        let mut patch = value!({ "metadata": { "uid": node.meta().uid() } });
        patch["metadata"]["annotations"][NODE_FAILED] = has_failed.then_some("true").into();
        self.api.patch(&self.api.own_request(&NODES, "", name)?, &Patch::Merge(patch.into())).await?;
        // So that the node's conditions and taints have followed by the time that anyone looks.
        let _ = tokio::time::timeout(PATIENCE, self.steering.idle()).await;
        Ok(())
    }
}
