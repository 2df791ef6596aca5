//! The versions of one custom resource, and conversion between them.

use std::sync::Arc;

use coracle_kinds::apiextensions::storage_version;
use coracle_kinds::{CustomRules, Rules};
use coracle_object::text::quote;
use coracle_object::{Status, Str, Value, join_api_version, json, split_api_version};
use coracle_schema::custom::Coercion;
use coracle_schema::{DecodeError, Shape};
use coracle_store::{Collection, Object};
use futures_util::future::BoxFuture;
use rustc_hash::FxHashMap;
use tokio::sync::watch;

use super::scale;
use super::versions::rank;
use super::webhook::Webhook;
use crate::Api;
use crate::scheme::{Finished, Quirks, Scheme, StoredCrd};

pub(super) struct CustomScheme {
    versions: FxHashMap<Str, Arc<CustomRules>>,
    stored_version: Str,
    webhook: Option<Webhook>,
    /// Whether each object is stored just as it is read, apart from its metadata, which spares a read its pruning and defaulting.
    reads_as_stored: bool,
    crd: StoredCrd,
    retired: watch::Sender<bool>,
}

impl CustomScheme {
    pub fn new(stored: &Object, crds: Arc<Collection>, api: &Api) -> CustomScheme {
        let crd = &stored.value;
        let api_version = |version: &Value| join_api_version(crd.at("spec.group").str(), version["name"].str());
        let compile =
            |version: &Value| (api_version(version), Arc::new(CustomRules::compile(api.release(), crd, version)));
        let (has_webhook, is_copy) =
            (*crd.at("spec.conversion.strategy") == "Webhook", api.settings.original.is_some());
        // A copy's objects were read in the best version, and lose nothing as long as they stay in it.
        let served = crd.at("spec.versions").items().iter().filter(|version| version["served"].bool());
        let as_copied = served.min_by_key(|version| rank(&version["name"].to_str())).filter(|_| has_webhook && is_copy);
        CustomScheme {
            versions: crd.at("spec.versions").items().iter().map(compile).collect(),
            stored_version: api_version(as_copied.unwrap_or(storage_version(crd))),
            webhook: has_webhook.then(|| Webhook {
                settings: crd.at("spec.conversion.webhook").clone(),
                outbound: api.outbound.clone(),
                entropy: api.entropy.clone(),
                assumptions: (is_copy && api.assumptions.are_allowed())
                    .then(|| (api.assumptions.clone(), crd.meta().name().into())),
            }),
            reads_as_stored: reads_as_stored(crd),
            crd: StoredCrd { crds, key: crd.meta().key(), uid: crd.meta().uid().into(), revision: stored.revision },
            retired: watch::Sender::new(false),
        }
    }

    pub fn rules(&self, api_version: &str) -> Option<&Arc<CustomRules>> {
        self.versions.get(api_version)
    }

    pub fn retire(&self) {
        self.retired.send_replace(true);
    }

    /// Puts an object through the schema of the version that it is in.
    fn coerce(&self, object: &mut Value, trusted: &Value, coercion: Coercion) {
        if let Some(rules) = self.versions.get(object["apiVersion"].str())
            && let Err(error) = rules.schema().coerce(object, trusted, coercion)
        {
            tracing::warn!(%error, "cannot prune a custom resource");
        }
    }
}

/// A read adds defaults that were never stored: those of a newer schema, those of the storage version that the
/// writer's version lacks, and that of a status which the create had to leave out.
fn reads_as_stored(crd: &Value) -> bool {
    let [only] = crd.at("spec.versions").items() else { return false };
    crd.meta().generation() == 1 && only.at("schema.openAPIV3Schema.properties.status.default").is_null()
}

impl Scheme for CustomScheme {
    fn stored_version(&self) -> &str {
        &self.stored_version
    }

    fn quirks(&self) -> &Quirks {
        &Quirks {
            drops_unknown_versions: false,
            ignores_fields_in_all_versions: false,
            round_trip_may_change: false,
            selects_in_served_version: true,
            validates_scale: false,
            repeated_delete_writes: true,
        }
    }

    fn has_simulated_webhook(&self) -> bool {
        self.webhook.as_ref().is_some_and(Webhook::is_simulated)
    }

    fn version(&self, api_version: &str) -> Option<(Shape, Arc<dyn Rules>)> {
        let rules = self.rules(api_version)?;
        Some((rules.shape().clone(), rules.clone()))
    }

    fn convert_now(&self, object: &Value, api_version: &str) -> Option<Result<Value, Status>> {
        let from = object["apiVersion"].str();
        if split_api_version(from).0 != split_api_version(api_version).0 {
            let kind = object["kind"].str();
            let problem = format!("{from}, Kind={kind} is unstructured and is not suitable for converting to");
            return Some(Err(Status::unexplained(format!("{problem} {}", quote(api_version)))));
        }
        for (side, version) in [("to", api_version), ("from", from)] {
            if !self.versions.contains_key(version) {
                let problem = format!("request to convert CR {side} an invalid group/version: {version}");
                return Some(Err(Status::unexplained(problem)));
            }
        }
        // The blank that a create is compared with has nothing to translate.
        (self.webhook.is_none() || object.map().len() <= 2).then(|| {
            let mut converted = object.clone();
            converted.set("apiVersion", api_version);
            Ok(converted)
        })
    }

    fn convert_remotely<'a>(
        &'a self,
        objects: Vec<Value>,
        api_version: &'a str,
    ) -> BoxFuture<'a, Result<Vec<Value>, Status>> {
        Box::pin(async move {
            self.webhook
                .as_ref()
                .ok_or_else(|| Status::internal("no conversion webhook"))?
                .convert(objects, api_version)
                .await
        })
    }

    fn prune_converted(&self, object: &mut Value) {
        self.coerce(object, Value::null(), Coercion::Converted);
    }

    fn read(&self, stored: &Value) -> Value {
        let mut object = stored.clone();
        let mut trusted = if self.reads_as_stored { stored.clone() } else { Value::Null };
        trusted.remove("metadata");
        self.coerce(&mut object, &trusted, Coercion::Stored);
        object
    }

    /// The times in managedFields are left alone: the object has been compared with the live one as that was read,
    /// which is not always as it is stored.
    fn finish(&self, object: &mut Value, live: &Value, _: Finished) -> Result<bool, Status> {
        if !self.reads_as_stored {
            return Ok(false);
        }
        let unfinished = object.clone();
        self.coerce(object, live, Coercion::Stored);
        // An empty map in it makes an apply a write, however often it is repeated.
        object.set("metadata", &unfinished["metadata"]);
        Ok(*object != unfinished)
    }

    /// An apply stores an empty `labels: {}`, which a read drops.
    fn is_always_written(&self, stored: &Value) -> bool {
        let has_empties = stored["metadata"].map().values().any(Value::is_zero);
        has_empties && self.read(stored)["metadata"] != stored["metadata"]
    }

    fn stored_size(&self, object: &Value) -> usize {
        json::to_vec(object).len()
    }

    fn check_applied_scale(
        &self,
        live: &Value,
        configuration: &Value,
        applied: Result<Value, Status>,
    ) -> Result<Value, Status> {
        scale::check_applied(live, configuration, applied)
    }

    fn default_mutated(&self, object: &mut Value) -> Result<(), DecodeError> {
        let Some(rules) = self.rules(object["apiVersion"].str()) else { return Ok(()) };
        rules.schema().coerce(object, Value::null(), Coercion::Edited).map(drop)
    }

    fn crd(&self) -> Option<&StoredCrd> {
        Some(&self.crd)
    }

    fn retired(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { drop(self.retired.subscribe().wait_for(|retired| *retired).await) })
    }
}
