//! The versions that serve one set of stored objects, and conversion between them.

use std::sync::Arc;

use coracle_kinds::{Kind, Rules, apply_defaults};
use coracle_object::{Key, Status, Str, Value};
use coracle_schema::{DecodeError, Shape, kind_shape};
use coracle_store::{Collection, Unchanged};
use futures_util::future::BoxFuture;

pub(crate) trait Family: Send + Sync {
    fn stored_version(&self) -> &str;

    /// `None` if the family has no such version.
    fn version(&self, api_version: &str) -> Option<(Shape, Arc<dyn Rules>)>;

    /// `None` if it takes a call to a webhook. Never asked for the version that the object is in.
    fn convert_now(&self, object: &Value, api_version: &str) -> Option<Result<Value, Status>>;

    /// For what [`Family::convert_now`] cannot do.
    fn convert_remotely<'a>(
        &'a self,
        _objects: Vec<Value>,
        api_version: &'a str,
    ) -> BoxFuture<'a, Result<Vec<Value>, Status>> {
        Box::pin(async move { Err(Status::internal(format!("no conversion to {api_version}"))) })
    }

    /// Whether its conversion webhook would answer in production, but here has only simulated Pods.
    fn has_simulated_webhook(&self) -> bool {
        false
    }

    /// Drops what the version that an object has just been converted to does not know.
    fn prune_converted(&self, _object: &mut Value) {}

    /// Fills in the defaults of a custom resource that a webhook has changed.
    fn default_mutated(&self, _object: &mut Value) -> Result<(), DecodeError> {
        Ok(())
    }

    /// `None` for a built-in kind.
    fn definition(&self) -> Option<&StoredDefinition> {
        None
    }

    /// A stored object as today's schema reads it; the very same value if that changes nothing.
    fn read(&self, stored: &Value) -> Value {
        stored.clone()
    }

    /// Finishes an object in the stored version, just before it is compared with the live one and committed.
    fn finish(&self, _object: &mut Value, _live: &Value) {}

    /// Resolves when this family is no longer the one that is served, which ends its watches.
    fn retired(&self) -> BoxFuture<'_, ()> {
        Box::pin(std::future::pending())
    }
}

/// The CustomResourceDefinition that a family was made from.
pub(crate) struct StoredDefinition {
    pub definitions: Arc<Collection>,
    pub key: Key,
    pub uid: Str,
    /// When its spec and names became what they are. No watch can resume from before.
    pub revision: u64,
}

impl StoredDefinition {
    /// `None` once it is being deleted or has been, so that no more objects may be created.
    pub fn while_open(&self) -> Option<Unchanged> {
        let stored = self.definitions.get(&self.key)?;
        let is_open = !stored.meta().is_terminating() && stored.meta().uid() == self.uid.as_str();
        is_open.then(|| Unchanged {
            collection: self.definitions.clone(),
            key: self.key.clone(),
            revision: stored.revision,
        })
    }
}

pub(crate) struct BuiltIn(pub &'static Kind);

impl Family for BuiltIn {
    fn stored_version(&self) -> &str {
        self.0.api_version
    }

    fn version(&self, api_version: &str) -> Option<(Shape, Arc<dyn Rules>)> {
        let served = api_version == self.0.api_version || self.0.alias(api_version).is_some();
        Some((kind_shape(api_version, self.0.name).filter(|_| served)?.clone(), Arc::new(self.0)))
    }

    fn convert_now(&self, object: &Value, api_version: &str) -> Option<Result<Value, Status>> {
        let failed = || Status::internal(format!("cannot convert {} to {api_version}", self.0.name));
        Some(self.0.convert(object, api_version).ok_or_else(failed))
    }

    /// Upstream defaults on the way out of storage, so what admission or `prepare` left unset gets its default.
    fn finish(&self, object: &mut Value, live: &Value) {
        if let Some(shape) = kind_shape(self.0.api_version, self.0.name) {
            apply_defaults(shape, object, live);
        }
    }
}
