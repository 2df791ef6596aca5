//! A cascade from the client, for clusters with no collector.

use std::time::Duration;

use coracle_object::resources::CONTROLLER_REVISIONS;
use coracle_object::{Value, value};
use coracle_ownership::Propagation;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use rustc_hash::FxHashSet;

use super::requests::unless_changed;
use super::{CONCURRENT_REQUESTS, Error, Source};
use crate::{Model, Object, Reaping, Tie, family, reaping};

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

impl Source {
    /// Scales to zero, waits at most `patience` for a controller to see that, deletes the dependents, then the object.
    /// `model` is a scan around it.
    pub async fn reap(&self, model: &Model, target: &Object, patience: Duration) -> Result<Reaped, Error> {
        // Without these there is no telling whose a dependent is, and the owner's going would lose the trail.
        let selected = family::Workload::of(target).map(|it| it.selected).unwrap_or_default();
        if let Some(unlisted) = selected.iter().find(|it| !model.covers(it, target.namespace())) {
            return Err(Error::Unfit(format!(
                "cannot reap {} without listing {unlisted}; nothing was changed",
                target.id()
            )));
        }
        let was_observed = self.stop_and_wait(target, patience).await?;
        let mut deleted = Vec::new();
        for pass in 0..MOST_PASSES {
            let (mut model, mut plan, mut due) = self.plan_pass(target, &deleted).await?;
            // A controller makes the current revision again for as long as its owner lives.
            if due.iter().any(|(it, _)| pass == 0 || !it.is(&CONTROLLER_REVISIONS)) {
                deleted.extend(self.delete_dependents(due).await?);
                continue;
            }
            self.delete(target, Propagation::Background).await?;
            if selected.contains(&&CONTROLLER_REVISIONS) {
                (model, plan, due) = self.plan_pass(target, &deleted).await?;
                deleted.extend(self.delete_dependents(due).await?);
            }
            let mut names = FxHashSet::default();
            plan.dependents =
                deleted.iter().map(|(it, tie)| (it.id(), *tie)).filter(|(id, _)| names.insert(id.path())).collect();
            return Ok(Reaped { reaping: plan, was_observed, model });
        }
        Err(Error::Unfit(format!(
            "the dependents of {} keep changing; stop their controller, and try again",
            target.id()
        )))
    }

    /// A new scan, its plan, and the dependents that are yet to be deleted.
    async fn plan_pass(
        &self,
        target: &Object,
        deleted: &[Dependent],
    ) -> Result<(Model, Reaping, Vec<Dependent>), Error> {
        let mut model = self.scan_around(target, false).await?;
        // What an earlier pass deleted still leads to its dependents.
        for (gone, _) in deleted {
            if model.named(&gone.resource.name, gone.namespace(), gone.name()).is_none() {
                model.insert(gone.clone());
            }
        }
        let (plan, done) = (reaping(&model, target), deleted.iter().map(|(it, _)| it.uid()).collect::<FxHashSet<_>>());
        let due = plan.dependents.iter().filter(|(id, _)| !done.contains(id.uid.as_str()));
        let due = due.filter_map(|(id, tie)| Some((model.get(&id.uid)?.clone(), *tie))).collect();
        Ok((model, plan, due))
    }

    /// Returns those that it deleted. A match by selector is touched only as it was seen, since another workload may
    /// adopt it at any moment; after any such conflict, the rest is left to a new scan.
    async fn delete_dependents(&self, mut due: Vec<Dependent>) -> Result<Vec<Dependent>, Error> {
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
