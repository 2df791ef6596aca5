//! The versions of one custom resource, and conversion between them.

use std::sync::Arc;

use coracle_kinds::apiextensions::storage_version;
use coracle_kinds::{CustomRules, Rules};
use coracle_object::{Status, Str, Value, join_api_version};
use coracle_schema::Shape;
use coracle_schema::custom::Coercion;
use coracle_store::Collection;
use futures_util::future::BoxFuture;
use rustc_hash::FxHashMap;
use tokio::sync::watch;

use super::webhook::Webhook;
use crate::Api;
use crate::family::{Family, StoredDefinition};

pub(super) struct Custom {
    versions: FxHashMap<Str, Arc<CustomRules>>,
    stored_version: Str,
    webhook: Option<Webhook>,
    /// Until the spec first changes, every stored object has been through today's schemas.
    is_original: bool,
    definition: StoredDefinition,
    retired: watch::Sender<bool>,
}

impl Custom {
    pub fn new(definition: &Value, definitions: Arc<Collection>, api: &Api) -> Custom {
        let api_version = |version: &Value| join_api_version(definition.at("spec.group").str(), version["name"].str());
        let compile = |version: &Value| (api_version(version), Arc::new(CustomRules::compile(definition, version)));
        Custom {
            versions: definition.at("spec.versions").items().iter().map(compile).collect(),
            stored_version: api_version(storage_version(definition)),
            webhook: (*definition.at("spec.conversion.strategy") == "Webhook").then(|| Webhook {
                settings: definition.at("spec.conversion.webhook").clone(),
                outbound: api.outbound.clone(),
                entropy: api.entropy.clone(),
            }),
            is_original: definition.meta().generation() == 1,
            definition: StoredDefinition {
                definitions,
                key: definition.meta().key(),
                uid: definition.meta().uid().into(),
            },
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

impl Family for Custom {
    fn stored_version(&self) -> &str {
        &self.stored_version
    }

    fn version(&self, api_version: &str) -> Option<(Shape, Arc<dyn Rules>)> {
        let rules = self.rules(api_version)?;
        Some((rules.shape().clone(), rules.clone()))
    }

    fn convert_now(&self, object: &Value, api_version: &str) -> Option<Result<Value, Status>> {
        let from = object["apiVersion"].str();
        if !self.versions.contains_key(from) {
            return Some(Err(Status::unexplained(format!(
                "request to convert CR from an invalid group/version: {from}"
            ))));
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
        if !self.is_original {
            self.coerce(&mut object, Value::null(), Coercion::Stored);
        }
        object
    }

    fn finish(&self, object: &mut Value, live: &Value) {
        self.coerce(object, if self.is_original { live } else { Value::null() }, Coercion::Stored);
    }

    fn definition(&self) -> Option<&StoredDefinition> {
        Some(&self.definition)
    }

    fn retired(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { drop(self.retired.subscribe().wait_for(|retired| *retired).await) })
    }
}
