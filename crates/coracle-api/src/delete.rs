//! DELETE, of an object or of a collection. What it does to an object is `coracle-ownership`'s decision.

mod admitting;
mod options;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use coracle_object::{Status, Value, value};
use coracle_ownership::{DefaultPolicy, Deletion, plan_delete};
use coracle_store::Object;
use futures_util::{StreamExt, stream};

use self::admitting::{Admission, Asked};
pub use self::options::DeleteOptions;
use crate::write::release_removed;
use crate::{Api, ListOptions, Listing, Reply, Request, Resource};

/// Deletes under way at once in one collection, so that they share their fsyncs.
const CONCURRENT_DELETES: usize = 64;

pub(crate) fn default_policy(resource: &Resource) -> DefaultPolicy {
    coracle_ownership::default_policy(&resource.name, &resource.api_version)
}

fn warn_of_default_policy(request: &Request, options: &DeleteOptions) {
    let unstated = options.request.propagation.is_none() && options.request.orphan_dependents.is_none();
    if let Some(warning) = request.resource.rules.traits().unstated_policy_warning.filter(|_| unstated) {
        request.warn(warning);
    }
}

impl Api {
    pub async fn delete(&self, request: &Request, options: &DeleteOptions) -> Result<Reply, Status> {
        warn_of_default_policy(request, options);
        self.delete_if(request, options, Some(Asked { request, options })).await
    }

    /// Deletes one object as an item of its collection: admission is told neither its name nor the preconditions.
    pub async fn delete_as_item(&self, request: &Request, options: &DeleteOptions) -> Result<Reply, Status> {
        let collection = request.about(&request.namespace, "");
        let shown = DeleteOptions { uid: None, resource_version: None, ..options.clone() };
        self.delete_if(request, options, Some(Asked { request: &collection, options: &shown })).await
    }

    /// For a request that admission has already passed as something else, such as an eviction or a CRD's deletion.
    pub async fn delete_admitted(&self, request: &Request, options: &DeleteOptions) -> Result<Reply, Status> {
        self.delete_if(request, options, None).await
    }

    async fn delete_if(
        &self,
        request: &Request,
        options: &DeleteOptions,
        asked: Option<Asked<'_>>,
    ) -> Result<Reply, Status> {
        loop {
            let live = request.live()?;
            options.check_preconditions(request, &live.value)?;
            let policy = options.request.policy(live.meta(), default_policy(&request.resource));
            let stored = request.resource.for_hooks(&live.value).await?;
            let admission = asked.and_then(|asked| asked.admission(&stored, &self.plan(request, options, &stored)));
            if let Some(admission) = &admission {
                admission.judge(self, &stored).await?;
            }
            let deleting = self.delete_live(request, options, admission.as_ref(), &live, &stored);
            let deleting = self.storage.deletions.recording(request, &live.value, policy, deleting);
            if let Some(mut reply) = deleting.await? {
                // A Status has no revision.
                if reply.object.revision != 0 {
                    reply.object = request.resource.serve(reply.object).await?;
                }
                return Ok(reply);
            }
        }
    }

    fn plan(&self, request: &Request, options: &DeleteOptions, stored: &Value) -> Deletion {
        let resource = &request.resource;
        plan_delete(&resource.name, stored, &options.request, default_policy(resource), self.now())
    }

    /// `None` means that `live` is stale.
    async fn delete_live(
        &self,
        request: &Request,
        options: &DeleteOptions,
        admission: Option<&Admission<'_>>,
        live: &Arc<Object>,
        stored: &Value,
    ) -> Result<Option<Reply>, Status> {
        let (resource, traits) = (&request.resource, request.resource.rules.traits());
        let kept =
            |object| Reply::new(if options.request.orphan_dependents == Some(false) { 202 } else { 200 }, object);

        let last = match self.plan(request, options, stored) {
            // Upstream writes it back, which stores what the read has added or pruned.
            Deletion::Unchanged if resource.scheme.quirks().repeated_delete_writes => {
                return Ok(self.storage.commit(request, stored.clone(), live).await?.map(kept));
            }
            Deletion::Unchanged => return Ok(Some(kept(live.clone()))),
            Deletion::Mark(marked) => return Ok(self.storage.commit(request, marked, live).await?.map(kept)),
            Deletion::Remove(last) if last == *stored => live.clone(),
            // Watchers see a Pod marked before it goes, even with no time to wait.
            Deletion::Remove(marked) => match self.storage.commit(request, marked, live).await? {
                Some(marked) if self.settings.pod_removal_pause.is_zero() || request.options.dry_run => marked,
                Some(marked) => {
                    tokio::time::sleep(self.settings.pod_removal_pause).await;
                    marked
                }
                None => return Ok(None),
            },
        };
        // Upstream marks the object or takes its finalizers off in one write, and asks again before it removes it.
        let takes_two_writes = !Arc::ptr_eq(&last, live) || !live.meta().finalizers().is_empty();
        if let Some(admission) = admission.filter(|_| takes_two_writes && !request.options.dry_run) {
            admission.judge(self, &resource.for_hooks(&last.value).await?).await?;
        }
        let Some(revision) = self.storage.remove(request, &last).await? else { return Ok(None) };
        release_removed(self, request, &last.value).await;
        if traits.returns_deleted {
            return Ok(Some(Reply { code: 200, object: Object::at_revision(last.value.clone(), revision), revision }));
        }
        let group = Some(&resource.name.group).filter(|group| !group.is_empty());
        let details = value!({ "name": &request.name, "group": group, "kind": &resource.name.resource, "uid": last.meta().uid() });
        Ok(Some(Reply::success(request, 200, value!({ "details": details }), revision)))
    }

    /// Answers with the objects as they were listed. The first refusal spares those that come after it.
    pub async fn delete_collection(
        &self,
        request: &Request,
        list: &ListOptions,
        options: &DeleteOptions,
    ) -> Result<Listing, Status> {
        warn_of_default_policy(request, options);
        let listing = self.list(request, list).await?;
        let is_refused = &AtomicBool::new(false);
        let deletes = stream::iter(listing.objects.clone()).map(|object| async move {
            if is_refused.load(Ordering::Relaxed) {
                return None;
            }
            let one = request.about(object.meta().namespace(), object.meta().name());
            let outcome = self.delete_if(&one, options, Some(Asked { request, options })).await;
            let refusal = outcome.err().filter(|refusal| !refusal.is_not_found());
            is_refused.fetch_or(refusal.is_some(), Ordering::Relaxed);
            refusal
        });
        let at_once = if self.dynamic_admission.may_refuse(&request.resource) { 1 } else { CONCURRENT_DELETES };
        let refusals: Vec<_> = deletes.buffered(at_once).filter_map(std::future::ready).boxed().collect().await;
        refusals.into_iter().next().map_or(Ok(listing), Err)
    }
}
