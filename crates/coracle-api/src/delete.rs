//! DELETE, of an object or of a collection. What it does to an object is `coracle-ownership`'s decision.

mod options;

use std::sync::Arc;

use coracle_object::{Status, Value, value};
use coracle_ownership::{DefaultPolicy, Deletion, plan_delete};
use coracle_store::Object;
use futures_util::{StreamExt, stream};

pub use self::options::DeleteOptions;
use crate::admission::{Attempt, Operation};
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
        self.delete_if(request, options, true).await
    }

    /// For a request that admission has already passed as something else.
    pub(crate) async fn delete_admitted(&self, request: &Request, options: &DeleteOptions) -> Result<Reply, Status> {
        self.delete_if(request, options, false).await
    }

    async fn delete_if(&self, request: &Request, options: &DeleteOptions, admit: bool) -> Result<Reply, Status> {
        loop {
            let live = request.live()?;
            options.check_preconditions(request, &live.value)?;
            if admit {
                let resource = &request.resource;
                let old = resource.convert(resource.family.read(&live.value), &resource.hook_version).await?;
                let attempt =
                    Attempt { delete_options: Some(options), ..Attempt::new(self, request, Operation::Delete, &old) };
                self.mutate(&attempt, &mut Value::Null).await?;
                self.approve(&attempt, Value::null()).await?;
            }
            let policy = options.request.policy(live.meta(), default_policy(&request.resource));
            let deleting = self.delete_live(request, options, &live);
            if let Some(mut reply) = self.recording_deletion(request, &live.value, policy, deleting).await? {
                // A Status has no revision.
                if reply.object.revision != 0 {
                    reply.object = request.resource.serve(reply.object).await?;
                }
                return Ok(reply);
            }
        }
    }

    /// `None` means that `live` is stale.
    async fn delete_live(
        &self,
        request: &Request,
        options: &DeleteOptions,
        live: &Arc<Object>,
    ) -> Result<Option<Reply>, Status> {
        let (resource, now) = (&request.resource, self.now());
        let (traits, stored) = (resource.rules.traits(), resource.family.read(&live.value));
        let kept =
            |object| Reply::new(if options.request.orphan_dependents == Some(false) { 202 } else { 200 }, object);
        let deletion = plan_delete(&resource.name, &stored, &options.request, default_policy(resource), now);

        let last = match deletion {
            Deletion::Unchanged => return Ok(Some(kept(live.clone()))),
            Deletion::Mark(marked) => return Ok(self.commit(request, marked, Some(live)).await?.map(kept)),
            Deletion::Remove(last) if last == stored => live.clone(),
            // Watchers see a Pod marked before it goes, even with no time to wait.
            Deletion::Remove(marked) => match self.commit(request, marked, Some(live)).await? {
                Some(marked) if self.settings.pod_removal_pause.is_zero() || request.options.dry_run => marked,
                Some(marked) => {
                    tokio::time::sleep(self.settings.pod_removal_pause).await;
                    marked
                }
                None => return Ok(None),
            },
        };
        let Some(revision) = self.remove(request, &last).await? else { return Ok(None) };
        if traits.returns_deleted {
            return Ok(Some(Reply { code: 200, object: Object::at_revision(last.value.clone(), revision), revision }));
        }
        let group = Some(&resource.name.group).filter(|group| !group.is_empty());
        let details = value!({ "name": &request.name, "group": group, "kind": &resource.name.resource, "uid": last.meta().uid() });
        let status =
            value!({ "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "details": details });
        Ok(Some(Reply { code: 200, object: Object::unstored(status), revision }))
    }

    /// Answers with the objects as they were listed.
    pub async fn delete_collection(
        &self,
        request: &Request,
        list: &ListOptions,
        options: &DeleteOptions,
    ) -> Result<Listing, Status> {
        warn_of_default_policy(request, options);
        let listing = self.list(request, list).await?;
        let deletes = stream::iter(listing.objects.clone()).map(|object| async move {
            let one = request.about(object.meta().namespace(), object.meta().name());
            let outcome = self.delete_if(&one, options, true).await;
            (outcome.err().filter(|refusal| !refusal.is_not_found()), one.take_warnings())
        });
        let (mut outcomes, mut first_refusal) = (deletes.buffered(CONCURRENT_DELETES).boxed(), None);
        while let Some((refusal, warnings)) = outcomes.next().await {
            first_refusal = first_refusal.or(refusal);
            warnings.into_iter().for_each(|warning| request.warn(warning));
        }
        first_refusal.map_or(Ok(listing), Err)
    }
}
