//! Scales a workload to zero.

use std::time::Duration;

use coracle_object::resources::*;
use coracle_object::{Value, value};
use http::Method;
use tokio::time::{sleep, timeout};

use super::requests::{JSON, MERGE_PATCH, exchange, unless_missing};
use super::{Error, Source};
use crate::Object;

const POLL: Duration = Duration::from_millis(100);

/// The change of spec after which a workload wants no Pods, and makes no new dependents.
fn stopping(object: &Object) -> Option<Value> {
    Some(match &object.resource.name {
        name if *name == DEPLOYMENTS => value!({ "replicas": 0, "paused": true }),
        name if [&REPLICA_SETS, &REPLICATION_CONTROLLERS].contains(&name) => value!({ "replicas": 0 }),
        name if *name == STATEFUL_SETS => {
            // What becomes of the claims is for `whenDeleted` alone to say. Before 1.27, servers drop the field.
            value!({ "replicas": 0, "persistentVolumeClaimRetentionPolicy": { "whenScaled": "Retain" } })
        }
        name if *name == DAEMON_SETS => {
            value!({ "template": { "spec": { "nodeSelector": { "reaped-by-coracle": object.uid() } } } })
        }
        name if *name == JOBS => value!({ "parallelism": 0 }),
        name if *name == CRON_JOBS => value!({ "suspend": true }),
        _ => return None,
    })
}

impl Source {
    /// Whether a controller saw it in time. `None` for a kind that does not tell.
    pub(super) async fn stop_and_wait(&self, object: &Object, patience: Duration) -> Result<Option<bool>, Error> {
        let Some(stopped) = self.stop(object, Value::null()).await? else { return Ok(None) };
        if object.is(&JOBS) || object.is(&CRON_JOBS) {
            // They report no observedGeneration.
            return Ok(None);
        }
        let observed = async {
            let is_behind = |it: Object| it["status"]["observedGeneration"].int() < stopped.meta().generation();
            while self.get(&object.resource, object.namespace(), object.name()).await?.is_some_and(is_behind) {
                sleep(POLL).await;
            }
            Ok(true)
        };
        timeout(patience, observed).await.unwrap_or(Ok(false)).map(Some)
    }

    /// The object afterwards, unless it is of a kind that makes no Pods, or has gone.
    pub(super) async fn stop(&self, object: &Object, revision: &Value) -> Result<Option<Value>, Error> {
        self.send_stop(object, revision, &object.id().path()).await
    }

    /// Only for an object whose server [honours dry runs](crate::Model::honours_dry_runs).
    pub(super) async fn dry_run_stop(&self, object: &Object) -> Result<(), Error> {
        self.send_stop(object, Value::null(), &(object.id().path() + "?dryRun=All")).await.map(drop)
    }

    async fn send_stop(&self, object: &Object, revision: &Value, path: &str) -> Result<Option<Value>, Error> {
        let Some(spec) = stopping(object) else { return Ok(None) };
        let patch = value!({ "metadata": { "uid": object.uid(), "resourceVersion": revision }, "spec": spec });
        unless_missing(exchange(&self.client, Method::PATCH, path, JSON, (MERGE_PATCH, &patch)).await)
    }
}
