//! A cascade from the client, for clusters with no collector.

use std::time::Duration;

use coracle_object::resources::{CONTROLLER_REVISIONS, CRDS};
use coracle_object::{Value, value};
use coracle_ownership::Propagation;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use rustc_hash::FxHashSet;

use super::preflight::require_whole_scan;
use super::requests::unless_changed;
use super::{CONCURRENT_REQUESTS, Error, Source};
use crate::dependents::Workload;
use crate::{Model, Object, Reaping, Resource, Tie, reaping};

/// A controller that is still at work may replace a dependent, so the cascade is repeated, this often at most.
const MOST_PASSES: usize = 8;

type Dependent = (Object, Tie);

/// What [`Source::reap`] did.
pub struct Reaped {
    pub reaping: Reaping,
    /// Whether a controller saw the scaling to zero in time. `None` if nothing was scaled.
    pub was_observed: Option<bool>,
    /// The last scan, with all that was deleted put back.
    pub model: Model,
}

/// A reap that is under way.
struct Cascade<'a> {
    source: &'a Source,
    target: &'a Object,
    /// As they were before anything was changed.
    first_seen: Vec<Dependent>,
    deleted: Vec<Dependent>,
    scales: bool,
}

impl Source {
    /// Scales to zero, waits at most `patience` for a controller to see that, deletes the dependents, then the object.
    /// Where scaling would take something that is spared, the object goes first instead. `model` is a scan around it.
    pub async fn reap(&self, model: &Model, target: &Object, patience: Duration) -> Result<Reaped, Error> {
        let stopped = |error, state: &str| Error::Unfit(format!("cannot reap {}: {error}; {state}", target.id()));
        let cascade = Cascade::prepare(self, model, target).await.map_err(|it| stopped(it, "nothing was changed"))?;
        cascade.run(patience).await.map_err(|error| stopped(error, "it may be scaled to zero or partly deleted"))
    }
}

fn dependents(model: &Model, plan: &Reaping) -> Vec<Dependent> {
    plan.dependents.iter().filter_map(|(id, tie)| Some((model.get(&id.uid)?.clone(), *tie))).collect()
}

impl<'a> Cascade<'a> {
    async fn prepare(source: &'a Source, model: &Model, target: &'a Object) -> Result<Cascade<'a>, Error> {
        require_whole_scan(model, target, |_| false)?;
        let plan = reaping(model, target);
        let first_seen = dependents(model, &plan);
        let doomed: Vec<_> = [target].into_iter().chain(first_seen.iter().map(|(object, _)| object)).collect();
        source.require_rights(model, &doomed, plan.may_scale).await?;
        Ok(Cascade { source, target, first_seen, deleted: Vec::new(), scales: plan.may_scale })
    }

    async fn run(mut self, patience: Duration) -> Result<Reaped, Error> {
        let (source, target) = (self.source, self.target);
        let was_observed = match self.scales {
            true => source.stop_and_wait(target, patience).await?,
            false => source.delete(target, Propagation::Background).await.map(|()| None)?,
        };
        for pass in 0..MOST_PASSES {
            let (mut model, mut plan, mut due) = self.plan_pass().await?;
            // A controller makes the current revision again for as long as its owner lives.
            if due.iter().any(|(it, _)| pass == 0 || !self.scales || !it.is(&CONTROLLER_REVISIONS)) {
                self.delete_dependents(due).await?;
                continue;
            }
            if self.scales {
                source.delete(target, Propagation::Background).await?;
            }
            if Workload::of(target).is_some_and(|it| it.selected.contains(&&CONTROLLER_REVISIONS)) {
                (model, plan, due) = self.plan_pass().await?;
                self.delete_dependents(due).await?;
            }
            let (deleted, mut names) = (self.deleted.iter().map(|(it, tie)| (it.id(), *tie)), FxHashSet::default());
            plan.dependents = deleted.filter(|(id, _)| names.insert(id.path())).collect();
            return Ok(Reaped { reaping: plan, was_observed, model });
        }
        Err(Error::Unfit("its dependents keep changing; stop their controller, and try again".into()))
    }

    /// A new scan, its plan, and the dependents that are yet to be deleted.
    async fn plan_pass(&self) -> Result<(Model, Reaping, Vec<Dependent>), Error> {
        let mut model = self.source.scan_around(self.target, false).await?;
        // What has gone since, by an earlier pass or by the scaling, still leads to its dependents.
        let earlier = self.deleted.iter().chain(&self.first_seen).map(|(object, _)| object);
        for gone in earlier.clone() {
            if model.named(&gone.resource.name, gone.namespace(), gone.name()).is_none() {
                model.insert(gone.clone());
            }
        }
        let definitions: Vec<_> = earlier.chain([self.target]).filter(|it| it.is(&CRDS)).collect();
        let is_gone = |kind: &Resource| definitions.iter().any(|it| it.name() == kind.name.to_string());
        require_whole_scan(&model, self.target, is_gone)?;
        let plan = reaping(&model, self.target);
        let done: FxHashSet<_> = self.deleted.iter().map(|(it, _)| it.uid()).collect();
        let mut due = dependents(&model, &plan);
        due.retain(|(it, _)| !done.contains(it.uid()));
        Ok((model, plan, due))
    }

    /// A match by selector is touched only as it was seen, since another workload may adopt it at any moment; after
    /// any such conflict, the rest is left to a new scan.
    async fn delete_dependents(&mut self, mut due: Vec<Dependent>) -> Result<(), Error> {
        let source = self.source;
        let seen_at =
            |object: &Object, tie| Value::from((tie == Tie::Selector).then(|| object.meta().resource_version()));
        if self.scales {
            for (object, tie) in due.iter_mut().rev() {
                match unless_changed(source.stop(object, &seen_at(object, *tie)).await)? {
                    Some(Some(stopped)) => *object = Object::new(&object.resource, stopped),
                    Some(None) => {}
                    None => return Ok(()),
                }
            }
        } else {
            // An owner that has gone replaces nothing.
            due.reverse();
        }
        for batch in due.chunk_by(|(a, _), (b, _)| a.resource == b.resource) {
            let deletes = stream::iter(batch).map(|(object, tie)| async move {
                let preconditions = value!({ "uid": object.uid(), "resourceVersion": seen_at(object, *tie) });
                let outcome = unless_changed(source.delete_if(object, Propagation::Background, preconditions).await)?;
                Ok::<_, Error>(outcome.map(|()| (object.clone(), *tie)))
            });
            let outcomes: Vec<_> = deletes.buffered(CONCURRENT_REQUESTS).try_collect().await?;
            let had_conflict = outcomes.iter().any(Option::is_none);
            self.deleted.extend(outcomes.into_iter().flatten());
            if had_conflict {
                break;
            }
        }
        Ok(())
    }
}
