//! Finds out whether a reap can be carried through, before it changes anything.

use coracle_object::resources::EVENTS;
use coracle_object::value;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use http::Method;

use super::requests::{JSON, exchange, unless_missing};
use super::{CONCURRENT_REQUESTS, Error, Source};
use crate::words::sampled;
use crate::{Model, Object, Resource};

const ACCESS_REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

/// Fails if a dependent may be hidden, or a workload with a better claim to one. The kinds that `is_gone` are exempt.
pub(super) fn require_whole_scan(
    model: &Model,
    target: &Object,
    is_gone: impl Fn(&Resource) -> bool,
) -> Result<(), Error> {
    // Nothing that is cluster-scoped depends on a namespaced object.
    let matters = |it: &Resource| it.name != EVENTS && (it.namespaced || !target.resource.namespaced) && !is_gone(it);
    let unlisted = model.catalog.stored().filter(|it| matters(it) && !model.covers(&it.name, target.namespace()));
    let unlisted: Vec<_> = unlisted.map(|it| it.name.to_string()).collect();
    let mut gaps = model.catalog.failed.clone();
    gaps.extend(model.gaps().into_iter().filter(|gap| unlisted.contains(&gap.what)));
    let Some(first) = gaps.first() else { return Ok(()) };
    let kinds = sampled(gaps.iter().map(|gap| &gap.what));
    Err(Error::Unfit(format!("could not list {kinds}: {}", first.problem)))
}

impl Source {
    /// Asks whether each of these may be deleted, and if `scales` also scaled to zero.
    pub(super) async fn require_rights(&self, model: &Model, objects: &[&Object], scales: bool) -> Result<(), Error> {
        let checks: Vec<_> = objects.iter().map(|object| self.require_rights_to(model, object, scales)).collect();
        stream::iter(checks).buffered(CONCURRENT_REQUESTS).try_collect().await
    }

    async fn require_rights_to(&self, model: &Model, object: &Object, scales: bool) -> Result<(), Error> {
        if !model.honours_dry_runs(&object.resource) {
            return self.require_access(object).await;
        }
        let dry_runs = async {
            unless_missing(self.dry_run_delete(object).await)?;
            if scales { self.dry_run_stop(object).await } else { Ok(()) }
        };
        match dry_runs.await {
            // A webhook with side effects, which is asked only after the authorizer.
            Err(Error::Refused(status)) if status.message.contains("does not support dry run") => Ok(()),
            outcome => outcome,
        }
    }

    /// What the authorizer says of a delete.
    async fn require_access(&self, object: &Object) -> Result<(), Error> {
        let resource = &object.resource.name;
        let attributes = value!({
            "verb": "delete",
            "group": &resource.group,
            "resource": &resource.resource,
            "namespace": object.namespace(),
            "name": object.name(),
        });
        let review = value!({ "spec": { "resourceAttributes": attributes } });
        let answer = exchange(&self.client, Method::POST, ACCESS_REVIEWS, JSON, (JSON, &review)).await?;
        match answer["status"]["allowed"].bool() {
            true => Ok(()),
            false => Err(Error::Unfit(format!("you may not delete {}", object.id()))),
        }
    }
}
