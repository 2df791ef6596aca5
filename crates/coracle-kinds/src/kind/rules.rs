//! The rules that follow from a kind's row.

use std::sync::Arc;

use coracle_object::selector::Selector;
use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, Value, value};
use coracle_schema::{DecodeError, Normalized, Shape, Stage, built_in_resources, kind_shape, normalize_at, zero};

use super::{Kind, Selectable};
use crate::check::Report;
use crate::table::Column;
use crate::{FieldReader, Findings, Rules, Scale, Traits, Write, apply_defaults};

impl Kind {
    fn decode_at(
        &self,
        stage: Stage,
        shape: &Shape,
        object: &mut Value,
        trusted: &Value,
    ) -> Result<Normalized, DecodeError> {
        let found = normalize_at(stage, shape, object, trusted)?;
        let normal = object.clone();
        apply_defaults(shape, object, trusted);
        normalize_at(if found.has_empties { stage } else { Stage::Stored }, shape, object, &normal)?;
        (self.unreadable)(object).map_or(Ok(found), |problem| Err(DecodeError::new(problem)))
    }

    fn count_generation(&self, object: &mut Value, write: &Write) {
        let changed = |path: &&str| {
            if self.generation_is_exact { object.at(path) != write.old.at(path) } else { write.changes(object, path) }
        };
        if !self.generation.is_empty() && (write.is_create() || self.generation.iter().any(changed)) {
            object.set_at("metadata.generation", write.old.meta().generation().saturating_add(1));
        }
    }
}

impl Rules for &'static Kind {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn decode(&self, shape: &Shape, object: &mut Value, trusted: &Value) -> Result<Vec<String>, DecodeError> {
        self.decode_at(Stage::Stored, shape, object, trusted).map(|found| found.unknown)
    }

    fn decode_text(&self, shape: &Shape, object: &mut Value, trusted: &Value) -> Result<Normalized, DecodeError> {
        self.decode_at(Stage::Decoded, shape, object, trusted)
    }

    fn ignored_fields(&self, subresource: &str) -> &[&'static str] {
        match self.part(subresource) {
            Some(part) => part.ignored_fields,
            None if !self.ignored_fields.is_empty() => self.ignored_fields,
            None if self.guards_status() => &["status"],
            None => &[],
        }
    }

    fn warn_as_sent(&self, object: &Value, write: &Write) -> Vec<String> {
        (self.warn_as_sent)(object, write)
    }

    fn prepare(&self, object: &mut Value, write: &Write) {
        let part = self.part(write.subresource);
        if write.subresource == "status" {
            let sent = std::mem::replace(object, write.old.clone());
            object.set("metadata", &sent["metadata"]);
            object.set("status", &sent["status"]);
            return part.into_iter().for_each(|part| (part.prepare)(object, write));
        }
        if part.is_none() && self.guards_status() {
            if !write.is_create() {
                object.set("status", &write.old["status"]);
            } else if !self.status_on_create {
                object.set("status", write.shape.child("status").map(zero));
            }
        }
        part.map_or(self.prepare, |part| part.prepare)(object, write);
        self.count_generation(object, write);
    }

    fn validate(&self, object: &Value, write: &Write) -> Findings {
        let (validate, warn) = match self.part(write.subresource) {
            Some(part) => (part.validate, part.warn),
            None if write.is_create() => (self.validate_create, self.warn),
            None => (self.validate_update, self.warn),
        };
        let report = Report::new(write.shape, write.namespaced);
        let root = report.root(object, write.old);
        validate(root, write);
        if root.error_count() == 0 && write.is_heard {
            warn(root, write);
        }
        report.finish()
    }

    fn canonicalize(&self, object: &mut Value) {
        (self.canonicalize)(object);
    }

    fn selectable(&self, api_version: &str, field: &str) -> Result<FieldReader, String> {
        let unsupported = || match self.name {
            "ResourceSlice" => format!("field label not supported for {api_version}, Kind=ResourceSlice: {field}"),
            _ => format!("field label not supported: {field}"),
        };
        let stored_name = match self.alias(api_version).map(|alias| alias.selectable) {
            None | Some([]) => field,
            Some(names) => names.iter().find(|(name, _)| *name == field).ok_or_else(unsupported)?.1,
        };
        const ALWAYS: &[Selectable] = &[Selectable::Path("metadata.name"), Selectable::Path("metadata.namespace")];
        let named = |(Selectable::Path(name) | Selectable::Computed(name, _)): &&Selectable| *name == stored_name;
        // A kind with fields of its own knows whether it has a namespace.
        let is_cluster_scoped = || built_in_resources().iter().any(|info| info.kind == self.name && !info.namespaced);
        if field == "metadata.namespace" && !self.selectable.is_empty() && is_cluster_scoped() {
            return Err(unsupported());
        }
        match self.selectable.iter().chain(ALWAYS).find(named) {
            Some(Selectable::Computed(_, read)) => Ok(Arc::new(*read)),
            Some(&Selectable::Path(path)) => {
                let root = kind_shape(self.api_version, self.name);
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
            None if self.selectable.is_empty() => {
                Err(format!("{field:?} is not a known field selector: only \"metadata.name\", \"metadata.namespace\""))
            }
            None => Err(self.unselectable.map_or_else(unsupported, |refuse| refuse(field))),
        }
    }

    fn columns(&self) -> Vec<Value> {
        self.columns.iter().filter(|column| !column.name.is_empty()).map(Column::definition).collect()
    }

    fn row(&self, object: &Value, now: Timestamp) -> Value {
        let cells: Value = self.columns.iter().map(|column| (column.cell)(object, now)).collect();
        value!({ "cells": cells, "conditions": (self.row_conditions)(object) })
    }

    fn scale(&self, object: &Value) -> Result<Scale, Status> {
        let selector = object.at("spec.selector");
        let selector = match self.api_version {
            "v1" => Selector::from_map(selector.map()),
            _ => Selector::from_label_selector(selector).map_err(Status::bad_request)?,
        };
        let (wanted, current) = (object.at("spec.replicas").int(), object.at("status.replicas").int());
        Ok(Scale { wanted: Some(wanted), current, selector: selector.to_string() })
    }
}
