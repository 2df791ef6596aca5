//! Finds out whether admission is in a deletion's way, by dry runs that change nothing.

use std::collections::BTreeSet;

use coracle_object::resources::{ENDPOINT_SLICES, ENDPOINTS, SERVICES};
use coracle_object::{Str, Value, value};
use futures_util::future::join_all;
use http::Method;

use super::requests::{MERGE_PATCH, exchange};
use super::{Detail, Error, Record, Source};
use crate::preview::callees;
use crate::why::awaited_write;
use crate::{Model, Object, Probe, Probes, Why, why};

/// How many root causes get a dry run.
const MOST_PROBES: usize = 16;

impl Source {
    /// [`why`], after asking the server whether it would take the writes that the object waits for.
    pub async fn why(&self, model: &mut Model, object: &Object) -> Result<Why, Error> {
        let first = why(model, object, &Probes::default());
        if !first.roots.iter().any(|root| awaited_write(&root.cause).is_some()) {
            return Ok(first.with_flags(&self.flags));
        }
        self.load_webhook_services(model).await?;
        let probes = self.probe(model, &first).await;
        Ok(why(model, object, &probes).with_flags(&self.flags))
    }

    /// Dry runs for the root causes of an answer.
    pub async fn probe(&self, model: &Model, answer: &Why) -> Probes {
        let mut writes: Vec<_> = answer
            .roots
            .iter()
            .filter_map(|root| Some((model.get(&root.object.uid)?, awaited_write(&root.cause)?)))
            .collect();
        writes.dedup_by_key(|(object, _)| object.uid());
        // One of each kind goes first, since a webhook is most often for a kind.
        let mut kinds = BTreeSet::new();
        let (firsts, others): (Vec<_>, Vec<_>) =
            writes.into_iter().partition(|(it, _)| kinds.insert(&it.resource.name));
        let chosen = firsts
            .into_iter()
            .chain(others)
            .filter(|(object, _)| model.honours_dry_runs(&object.resource))
            .take(MOST_PROBES);
        let runs: Vec<_> = chosen.map(|(object, finalizer)| self.dry_run(object, finalizer)).collect();
        join_all(runs).await.into_iter().flatten().collect()
    }

    /// `None` if the answer says nothing of admission.
    async fn dry_run(&self, object: &Object, finalizer: Option<&str>) -> Option<(Str, Probe)> {
        let (path, accept) = (object.id().path(), Detail::Metadata.accept(&object.resource.name));
        let outcome = match finalizer {
            Some(finalizer) => {
                let others: Value = object.meta().finalizers().filter(|&own| own != finalizer).collect();
                let patch = value!({ "metadata": { "finalizers": others } });
                exchange(&self.client, Method::PATCH, &format!("{path}?dryRun=All"), accept, (MERGE_PATCH, &patch))
                    .await
            }
            None => self.dry_run_delete(object).await,
        };
        let probe = match outcome {
            Ok(_) => Probe::Accepted,
            Err(Error::Refused(status)) if is_from_admission(&status.message) => Probe::Refused(status.message.clone()),
            Err(_) => return None,
        };
        Some((object.uid().into(), probe))
    }

    /// The Services behind webhooks and APIServices, with their endpoints. Not being allowed to see them is no gap.
    pub(super) async fn load_webhook_services(&self, model: &mut Model) -> Result<(), Error> {
        let namespaces: BTreeSet<Str> = callees(model).iter().map(|it| it.service["namespace"].to_str()).collect();
        if !namespaces.is_empty()
            && let Record::Read(routes) = self.service_routes().await?
        {
            model.facts.routed = routes["items"].items().iter().map(|route| route["service"].to_str()).collect();
        }
        for resource in [&SERVICES, &ENDPOINTS, &ENDPOINT_SLICES].into_iter().filter_map(|name| self.catalog.get(name))
        {
            for namespace in &namespaces {
                match self.list(resource, namespace, Detail::Status).await {
                    Ok(listing) => model.replace(&resource.name, namespace, listing.objects),
                    Err(error) if error.is_fatal() => return Err(error),
                    Err(_) => {}
                }
            }
        }
        Ok(())
    }
}

fn is_from_admission(message: &str) -> bool {
    ["failed calling webhook", "denied the request", "ValidatingAdmissionPolicy"]
        .iter()
        .any(|words| message.contains(words))
}
