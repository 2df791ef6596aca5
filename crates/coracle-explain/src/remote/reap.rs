//! A cascade from the client, for clusters with no collector.

use std::time::Duration;

use coracle_object::resources::*;
use coracle_object::{Value, value};
use coracle_ownership::Propagation;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use http::Method;
use rustc_hash::FxHashSet;
use tokio::time::{sleep, timeout};

use super::requests::{JSON, MERGE_PATCH, exchange, unless_missing};
use super::{CONCURRENT_REQUESTS, Error, Source};
use crate::{Model, Object, Reaping, Tie, family, reaping};

const POLL: Duration = Duration::from_millis(100);
/// A controller that is still at work may replace a dependent, so the cascade is repeated, this often at most.
const MOST_PASSES: usize = 8;

/// What [`Source::reap`] did.
pub struct Reaped {
    pub reaping: Reaping,
    /// Whether a controller saw the scaling to zero in time. `None` if nothing was scaled.
    pub was_observed: Option<bool>,
    /// The last scan, with all that was deleted put back.
    pub model: Model,
}

/// The change of spec after which a workload wants no Pods, and makes no new dependents.
fn stopping(object: &Object) -> Option<Value> {
    Some(match &object.resource.name {
        name if *name == DEPLOYMENTS => value!({ "replicas": 0, "paused": true }),
        name if [&REPLICA_SETS, &REPLICATION_CONTROLLERS, &STATEFUL_SETS].contains(&name) => value!({ "replicas": 0 }),
        name if *name == DAEMON_SETS => {
            value!({ "template": { "spec": { "nodeSelector": { "reaped-by-coracle": object.uid() } } } })
        }
        name if *name == JOBS => value!({ "parallelism": 0 }),
        name if *name == CRON_JOBS => value!({ "suspend": true }),
        _ => return None,
    })
}

impl Source {
    /// Scales to zero, waits at most `patience` for a controller to see that, deletes the dependents, then the object.
    /// `model` is a scan around it.
    pub async fn reap(&self, mut model: Model, target: &Object, patience: Duration) -> Result<Reaped, Error> {
        // Without these there is no telling whose a dependent is, and the owner's going would lose the trail.
        let selected = family::Workload::of(target).map(|it| it.selected).unwrap_or_default();
        if let Some(unlisted) = selected.iter().find(|it| !model.covers(it, target.namespace())) {
            return Err(Error::Unfit(format!(
                "cannot reap {} without listing {unlisted}; nothing was changed",
                target.id()
            )));
        }
        let was_observed = self.stop_and_wait(target, patience).await?;
        let mut deleted: Vec<(Object, Tie)> = Vec::new();
        for _ in 0..MOST_PASSES {
            model = self.scan_around(target, false).await?;
            // What an earlier pass deleted still leads to its dependents.
            for (gone, _) in &deleted {
                if model.named(&gone.resource.name, gone.namespace(), gone.name()).is_none() {
                    model.insert(gone.clone());
                }
            }
            let (plan, done) =
                (reaping(&model, target), deleted.iter().map(|(it, _)| it.uid()).collect::<FxHashSet<_>>());
            let due = plan.dependents.iter().filter(|(id, _)| !done.contains(id.uid.as_str()));
            let due: Vec<_> = due.filter_map(|(id, tie)| Some((model.get(&id.uid)?.clone(), *tie))).collect();
            if due.is_empty() {
                self.delete(target, Propagation::Background).await?;
                let dependents = deleted.iter().map(|(object, tie)| (object.id(), *tie)).collect();
                return Ok(Reaped { reaping: Reaping { dependents, ..plan }, was_observed, model });
            }
            deleted.extend(self.delete_dependents(due).await?);
        }
        Err(Error::Unfit(format!(
            "the dependents of {} keep changing; stop their controller, and try again",
            target.id()
        )))
    }

    async fn stop_and_wait(&self, object: &Object, patience: Duration) -> Result<Option<bool>, Error> {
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
    async fn stop(&self, object: &Object, revision: &Value) -> Result<Option<Value>, Error> {
        let Some(spec) = stopping(object) else { return Ok(None) };
        let patch = value!({ "metadata": { "uid": object.uid(), "resourceVersion": revision }, "spec": spec });
        unless_missing(exchange(&self.client, Method::PATCH, &object.id().path(), JSON, (MERGE_PATCH, &patch)).await)
    }

    /// Returns those that it deleted. A match by selector is touched only as it was seen, since another workload may
    /// adopt it at any moment; after any such conflict, the rest is left to a new scan.
    async fn delete_dependents(&self, mut due: Vec<(Object, Tie)>) -> Result<Vec<(Object, Tie)>, Error> {
        let seen_at =
            |object: &Object, tie| Value::from((tie == Tie::Selector).then(|| object.meta().resource_version()));
        for (object, tie) in due.iter_mut().rev() {
            match unless_changed(self.stop(object, &seen_at(object, *tie)).await)? {
                Some(Some(stopped)) => *object = Object::new(&object.resource, stopped),
                Some(None) => {}
                None => return Ok(Vec::new()),
            }
        }
        let mut deleted = Vec::new();
        for batch in due.chunk_by(|(a, _), (b, _)| a.resource == b.resource) {
            let deletes = stream::iter(batch).map(|(object, tie)| async move {
                let preconditions = value!({ "uid": object.uid(), "resourceVersion": seen_at(object, *tie) });
                let outcome = unless_changed(self.delete_if(object, Propagation::Background, preconditions).await)?;
                Ok::<_, Error>(outcome.map(|()| (object.clone(), *tie)))
            });
            let outcomes: Vec<_> = deletes.buffered(CONCURRENT_REQUESTS).try_collect().await?;
            let had_conflict = outcomes.iter().any(Option::is_none);
            deleted.extend(outcomes.into_iter().flatten());
            if had_conflict {
                break;
            }
        }
        Ok(deleted)
    }
}

fn unless_changed<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    outcome.map(Some).or_else(|error| if error.code() == Some(409) { Ok(None) } else { Err(error) })
}
