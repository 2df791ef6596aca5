//! The versions that serve one set of stored objects: conversion between them, and the way into and out of storage.
//!
//! Built-in kinds have [`BuiltInScheme`], and each CustomResourceDefinition has a scheme in `custom/scheme.rs`.

use std::sync::Arc;

use coracle_kinds::{BuiltInRules, Kind, Rules, apply_defaults};
use coracle_object::{Key, Status, Str, Value, json};
use coracle_patch::keep_times_if_unchanged;
use coracle_release::Release;
use coracle_schema::{DecodeError, Shape, Stage, Types, normalize, normalize_at, protobuf};
use coracle_store::{Collection, Unchanged};
use futures_util::future::BoxFuture;

pub(crate) trait Scheme: Send + Sync {
    fn stored_version(&self) -> &str;

    fn quirks(&self) -> &Quirks;

    /// `None` if the scheme has no such version.
    fn version(&self, api_version: &str) -> Option<(Shape, Arc<dyn Rules>)>;

    /// `None` if it takes a call to a webhook. Never asked for the version that the object is in.
    fn convert_now(&self, object: &Value, api_version: &str) -> Option<Result<Value, Status>>;

    /// For what [`Scheme::convert_now`] cannot do.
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
    fn crd(&self) -> Option<&StoredCrd> {
        None
    }

    /// A stored object as today's schema reads it; the very same value if that changes nothing.
    fn read(&self, stored: &Value) -> Value {
        stored.clone()
    }

    /// Brings what `prepare` has set into the form that validation expects. `trusted` is in that form, or null.
    fn normalize_prepared(&self, _stage: Stage, _object: &mut Value, _trusted: &Value) -> Result<(), Status> {
        Ok(())
    }

    /// Finishes an object in the stored version, just before it is compared with `live` and committed.
    /// Returns whether that did what upstream leaves to a later read.
    fn finish(&self, object: &mut Value, live: &Value, finished: Finished) -> Result<bool, Status>;

    /// Whether storing this again is a write all the same, because upstream compares it with how it is read.
    fn is_always_written(&self, _stored: &Value) -> bool {
        false
    }

    /// The bytes that upstream would store.
    fn stored_size(&self, object: &Value) -> usize;

    /// What becomes of an apply to the scale subresource, whose merge gave `applied`.
    fn check_applied_scale(
        &self,
        _live: &Value,
        _configuration: &Value,
        applied: Result<Value, Status>,
    ) -> Result<Value, Status> {
        applied
    }

    /// Resolves when this scheme is no longer the one that is served, which ends its watches.
    fn retired(&self) -> BoxFuture<'_, ()> {
        Box::pin(std::future::pending())
    }
}

/// Earlier states of an object. What it still shares with them needs no second look.
#[derive(Clone, Copy)]
pub(crate) struct Finished<'a> {
    pub defaulted: &'a Value,
    pub normal: &'a Value,
}

/// Where upstream's servers of built-in and of custom resources happen to behave differently.
pub(crate) struct Quirks {
    /// A managedFields entry of a version that is not known is dropped. Otherwise it fails the conversion.
    pub drops_unknown_versions: bool,
    /// The fields that a write cannot change are known in every version, and not only in the request's.
    pub ignores_fields_in_all_versions: bool,
    /// The way to another version and back may change an object that a webhook has left alone.
    pub round_trip_may_change: bool,
    /// A field selector outside the metadata means a field of the request's version, and not of the stored one.
    pub selects_in_served_version: bool,
    /// A Scale is validated before it is written back to its object.
    pub validates_scale: bool,
    /// A delete of an object that is already terminating stores it again.
    pub repeated_delete_writes: bool,
}

/// The CustomResourceDefinition that a scheme was made from.
pub(crate) struct StoredCrd {
    pub crds: Arc<Collection>,
    pub key: Key,
    pub uid: Str,
    /// When its spec and names became what they are. No watch can resume from before.
    pub revision: u64,
}

impl StoredCrd {
    /// `None` once it is being deleted or has been, so that no more objects may be created.
    pub fn while_open(&self) -> Option<Unchanged> {
        let stored = self.crds.get(&self.key)?;
        let is_open = !stored.meta().is_terminating() && stored.meta().uid() == self.uid.as_str();
        is_open.then(|| Unchanged { collection: self.crds.clone(), key: self.key.clone(), revision: stored.revision })
    }
}

pub(crate) struct BuiltInScheme {
    pub release: Release,
    pub rules: Arc<BuiltInRules>,
    pub kind: &'static Kind,
    /// Of the stored version.
    pub shape: &'static Shape,
}

impl Scheme for BuiltInScheme {
    fn stored_version(&self) -> &str {
        self.kind.api_version
    }

    fn quirks(&self) -> &Quirks {
        &Quirks {
            drops_unknown_versions: true,
            ignores_fields_in_all_versions: true,
            round_trip_may_change: true,
            selects_in_served_version: false,
            validates_scale: true,
            repeated_delete_writes: false,
        }
    }

    fn version(&self, api_version: &str) -> Option<(Shape, Arc<dyn Rules>)> {
        let served = api_version == self.kind.api_version || self.kind.alias(api_version).is_some();
        Some((
            Types::of(self.release.version()).kind(api_version, self.kind.name).filter(|_| served)?.clone(),
            self.rules.clone(),
        ))
    }

    fn convert_now(&self, object: &Value, api_version: &str) -> Option<Result<Value, Status>> {
        let failed = || Status::internal(format!("cannot convert {} to {api_version}", self.kind.name));
        Some(self.kind.convert(Types::of(self.release.version()), object, api_version).ok_or_else(failed))
    }

    fn normalize_prepared(&self, stage: Stage, object: &mut Value, trusted: &Value) -> Result<(), Status> {
        normalize_at(stage, self.shape, object, trusted).map(drop).map_err(Status::internal)
    }

    /// Upstream defaults on the way out of storage, so what admission or `prepare` left unset gets its default.
    fn finish(&self, object: &mut Value, live: &Value, finished: Finished) -> Result<bool, Status> {
        let unfinished = object.clone();
        apply_defaults(&self.release, self.shape, object, finished.defaulted);
        let has_new_defaults = *object != unfinished;
        drop(unfinished);
        normalize(self.shape, object, finished.normal).map_err(Status::internal)?;
        keep_times_if_unchanged(live, object);
        Ok(has_new_defaults)
    }

    fn stored_size(&self, object: &Value) -> usize {
        protobuf::encode(object).unwrap_or_else(|_| json::to_vec(object)).len()
    }
}
