//! The rules that follow from a kind's row.

use std::sync::{Arc, OnceLock};

use coracle_object::selector::Selector;
use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, Value, value};
use coracle_release::{Gate, Release};
use coracle_schema::{
    DecodeError, DisabledFields, Normalized, Shape, Stage, built_in_resources, kind_shape, normalize_at, zero,
};

use super::{Kind, Selectable};
use crate::check::Report;
use crate::table::Column;
use crate::{FieldReader, Findings, Rules, Scale, Traits, Write, apply_defaults};

/// A kind as one release has it.
pub struct BuiltInRules {
    kind: &'static Kind,
    release: Release,
    /// Found at the first write, since that parses every type that the kind holds.
    disabled: OnceLock<DisabledFields>,
}

impl BuiltInRules {
    pub fn new(kind: &'static Kind, release: Release) -> BuiltInRules {
        BuiltInRules { kind, release, disabled: OnceLock::new() }
    }

    fn guards_status(&self) -> bool {
        !(self.kind.status_always)(&self.release) && self.kind.part("status").is_some()
    }

    fn decode_at(
        &self,
        stage: Stage,
        shape: &Shape,
        object: &mut Value,
        trusted: &Value,
    ) -> Result<Normalized, DecodeError> {
        let found = normalize_at(stage, shape, object, trusted)?;
        let normal = object.clone();
        apply_defaults(&self.release, shape, object, trusted);
        normalize_at(if found.has_empties { stage } else { Stage::Stored }, shape, object, &normal)?;
        (self.kind.unreadable)(object).map_or(Ok(found), |problem| Err(DecodeError::new(problem)))
    }

    fn count_generation(&self, object: &mut Value, write: &Write) {
        let changed = |path: &&str| {
            if self.kind.generation_is_exact {
                object.at(path) != write.old.at(path)
            } else {
                write.changes(object, path)
            }
        };
        let is_counted = self.kind.generation_gate.is_none_or(|gate| self.release.has(gate));
        if is_counted
            && !self.kind.generation.is_empty()
            && (write.is_create() || self.kind.generation.iter().any(changed))
        {
            object.set_at("metadata.generation", write.old.meta().generation().saturating_add(1));
        }
    }
}

impl Rules for BuiltInRules {
    fn traits(&self) -> &Traits {
        &self.kind.traits
    }

    fn decode(&self, shape: &Shape, object: &mut Value, trusted: &Value) -> Result<Vec<String>, DecodeError> {
        self.decode_at(Stage::Stored, shape, object, trusted).map(|found| found.unknown)
    }

    fn decode_text(&self, shape: &Shape, object: &mut Value, trusted: &Value) -> Result<Normalized, DecodeError> {
        self.decode_at(Stage::Decoded, shape, object, trusted)
    }

    fn default_times(&self, object: &mut Value, now: Timestamp) {
        (self.kind.default_times)(object, now);
    }

    fn convert_onto(&self, api_version: &str, converted: &mut Value, before: &Value) {
        if let Some(alias) = self.kind.alias(api_version) {
            (alias.onto_stored)(converted, before);
        }
    }

    fn ignored_fields(&self, subresource: &str) -> &[&'static str] {
        match self.kind.part(subresource) {
            Some(_) if subresource == "ephemeralcontainers" && !self.release.has(Gate::EphemeralContainersOwned) => {
                &["spec"]
            }
            Some(part) => part.ignored_fields,
            None if !self.kind.ignored_fields.is_empty() => self.kind.ignored_fields,
            None if self.guards_status() => &["status"],
            None => &[],
        }
    }

    fn warn_as_sent(&self, object: &Value, write: &Write) -> Vec<String> {
        (self.kind.warn_as_sent)(object, write)
    }

    fn prepare(&self, object: &mut Value, write: &Write) {
        (self.kind.prepare_as_sent)(object, write);
        let is_kubelets = write.subresource == "status" && matches!(self.kind.name, "Pod" | "Node");
        if !is_kubelets || self.release.has(Gate::StatusDropsDisabledFields) {
            self.disabled.get_or_init(|| DisabledFields::of(write.shape, &self.release)).drop_from(object, write.old);
        }
        let part = self.kind.part(write.subresource);
        if write.subresource == "status" {
            let sent = std::mem::replace(object, write.old.clone());
            object.set("metadata", &sent["metadata"]);
            object.set("status", &sent["status"]);
            return part.into_iter().for_each(|part| (part.prepare)(object, write));
        }
        if part.is_none() && self.guards_status() {
            if !write.is_create() {
                object.set("status", &write.old["status"]);
            } else if !self.kind.status_on_create {
                object.set("status", write.shape.child("status").map(zero));
            }
        }
        part.map_or(self.kind.prepare, |part| part.prepare)(object, write);
        self.count_generation(object, write);
    }

    fn validate(&self, object: &Value, write: &Write) -> Findings {
        let (validate, warn) = match self.kind.part(write.subresource) {
            Some(part) => (part.validate, part.warn),
            None if write.is_create() => (self.kind.validate_create, self.kind.warn),
            None => (self.kind.validate_update, self.kind.warn),
        };
        let report = Report::of(write);
        let root = report.root(object, write.old);
        validate(root, write);
        if root.error_count() == 0 && write.is_heard {
            warn(root, write);
        }
        report.finish()
    }

    fn canonicalize(&self, object: &mut Value) {
        (self.kind.canonicalize)(object);
    }

    fn selectable(&self, api_version: &str, field: &str) -> Result<FieldReader, String> {
        let unsupported = || match self.kind.name {
            "ResourceSlice" => format!("field label not supported for {api_version}, Kind=ResourceSlice: {field}"),
            _ => format!("field label not supported: {field}"),
        };
        let stored_name = match self.kind.alias(api_version).map(|alias| alias.selectable) {
            None | Some([]) => field,
            Some(names) => names.iter().find(|(name, _)| *name == field).ok_or_else(unsupported)?.1,
        };
        const ALWAYS: &[Selectable] = &[Selectable::Path("metadata.name"), Selectable::Path("metadata.namespace")];
        let named = |selectable: &&Selectable| match **selectable {
            Selectable::Path(name) | Selectable::Computed(name, _) => name == stored_name,
            Selectable::Gated(name, gate) => name == stored_name && self.release.has(gate),
        };
        // A kind with fields of its own knows whether it has a namespace.
        let is_cluster_scoped =
            || built_in_resources().iter().any(|info| info.kind == self.kind.name && !info.namespaced);
        if field == "metadata.namespace" && !self.kind.selectable.is_empty() && is_cluster_scoped() {
            return Err(unsupported());
        }
        match self.kind.selectable.iter().chain(ALWAYS).find(named) {
            Some(Selectable::Computed(_, read)) => Ok(Arc::new(*read)),
            Some(&(Selectable::Path(path) | Selectable::Gated(path, _))) => {
                let root = kind_shape(self.kind.api_version, self.kind.name);
                let absent = match root.and_then(|root| path.split('.').try_fold(root, Shape::child)) {
                    Some(Shape::Bool) => "false",
                    Some(Shape::Int32 | Shape::Int64) => "0",
                    _ => "",
                };
                Ok(Arc::new(move |object| match object.at(path) {
                    Value::Null => Str::from_static_str(absent),
                    Value::String(text) => text.clone(),
                    other => other.to_string().into(),
                }))
            }
            None if self.kind.selectable.is_empty() => {
                Err(format!("{field:?} is not a known field selector: only \"metadata.name\", \"metadata.namespace\""))
            }
            None => Err(self.kind.unselectable.map_or_else(unsupported, |refuse| refuse(field))),
        }
    }

    fn columns(&self) -> Vec<Value> {
        self.kind.columns.iter().filter(|column| !column.name.is_empty()).map(Column::definition).collect()
    }

    fn row(&self, object: &Value, now: Timestamp) -> Value {
        let cells: Value = self.kind.columns.iter().map(|column| (column.cell)(object, now)).collect();
        value!({ "cells": cells, "conditions": (self.kind.row_conditions)(object) })
    }

    fn scale(&self, object: &Value) -> Result<Scale, Status> {
        let selector = object.at("spec.selector");
        let selector = match self.kind.api_version {
            "v1" => Selector::from_map(selector.map()),
            _ => Selector::from_label_selector(selector).map_err(Status::bad_request)?,
        };
        let (wanted, current) = (object.at("spec.replicas").int(), object.at("status.replicas").int());
        Ok(Scale { wanted: Some(wanted), current, selector: selector.to_string() })
    }
}
