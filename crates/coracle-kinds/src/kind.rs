//! The row that describes a built-in kind, and the rules that follow from it.

use std::sync::Arc;

use coracle_object::selector::Selector;
use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, Value, value};
use coracle_schema::{DecodeError, Shape, built_in_resources, kind_shape, normalize, semantic_eq, zero};

use crate::check::{At, Report, metadata};
use crate::table::{self, Column};
use crate::{FieldReader, Findings, Rules, Scale, Traits, Write, apply_defaults};

type Prepare = fn(&mut Value, &Write);
type Check = fn(At, &Write);

/// Hooks see the object in `api_version`, normalised and defaulted. Start a row from [`Kind::BASE`].
pub struct Kind {
    /// The stored version.
    pub api_version: &'static str,
    pub name: &'static str,
    pub aliases: &'static [Alias],
    pub traits: Traits,
    /// The dotted paths whose changes the generation counts. Empty if the server leaves it alone.
    pub generation: &'static [&'static str],
    /// See [`Rules::ignored_fields`]. If empty, they are the status where that is a subresource.
    pub ignored_fields: &'static [&'static str],
    /// A create keeps the status that it was sent, although there is a status subresource.
    pub status_on_create: bool,
    /// Every write to the object sets its status too, although there is a status subresource.
    pub status_always: bool,
    /// Why an object that has the right shape still cannot be decoded.
    pub unreadable: fn(&Value) -> Option<String>,
    /// Runs on create and update, after the status has been reset and before the generation is counted.
    pub prepare: Prepare,
    pub validate_create: Check,
    pub validate_update: Check,
    /// Runs on a create or update that is valid.
    pub warn: Check,
    /// See [`Rules::warn_as_sent`].
    pub warn_as_sent: fn(&Value, &Write) -> Vec<String>,
    pub canonicalize: fn(&mut Value),
    /// Subresources that write a part of the object.
    pub parts: &'static [Part],
    /// Fields for selectors, beside the name and namespace.
    pub selectable: &'static [Selectable],
    /// The refusal of any other field, where it is not the usual one.
    pub unselectable: Option<fn(&str) -> String>,
    pub columns: &'static [Column],
    /// A table row's `conditions`, or null.
    pub row_conditions: fn(&Value) -> Value,
}

/// Another version that serves the same objects. Conversions need not set `apiVersion`, drop fields that the
/// target lacks, or normalise.
pub struct Alias {
    pub api_version: &'static str,
    pub to_stored: fn(&mut Value),
    pub from_stored: fn(&mut Value),
    /// Field-selector names in this version, with their names in the stored one. If empty, they are the same.
    pub selectable: &'static [(&'static str, &'static str)],
}

/// A subresource whose body is the object itself.
pub struct Part {
    pub name: &'static str,
    /// See [`Rules::ignored_fields`].
    pub ignored_fields: &'static [&'static str],
    /// For `status`, all but the metadata and the status has been reset before this runs.
    pub prepare: Prepare,
    pub validate: Check,
    pub warn: Check,
}

pub enum Selectable {
    /// Selected by its dotted path.
    Path(&'static str),
    Computed(&'static str, fn(&Value) -> Str),
}

impl Part {
    pub const STATUS: Part = Part {
        name: "status",
        ignored_fields: &["spec"],
        prepare: |_, _| {},
        validate: |object, _| metadata::update(object),
        warn: |_, _| {},
    };

    /// A status subresource that cannot change the metadata either.
    pub const STATUS_ONLY: Part = Part {
        ignored_fields: &["metadata", "spec"],
        prepare: |object, write| {
            const KEPT: [&str; 7] = [
                "labels",
                "annotations",
                "finalizers",
                "ownerReferences",
                "deletionTimestamp",
                "generation",
                "selfLink",
            ];
            for name in KEPT {
                object.edit("metadata", |metadata| metadata.set(name, &write.old["metadata"][name]));
            }
        },
        ..Part::STATUS
    };
}

impl Alias {
    /// A version that needs no conversion.
    pub const fn same_fields(api_version: &'static str) -> Alias {
        Alias { api_version, to_stored: |_| {}, from_stored: |_| {}, selectable: &[] }
    }
}

impl Kind {
    pub const BASE: Kind = Kind {
        api_version: "",
        name: "",
        aliases: &[],
        traits: Traits::USUAL,
        generation: &[],
        ignored_fields: &[],
        status_on_create: false,
        status_always: false,
        unreadable: |_| None,
        prepare: |_, _| {},
        validate_create: |_, _| {},
        validate_update: |_, _| {},
        warn: |_, _| {},
        warn_as_sent: |_, _| Vec::new(),
        canonicalize: |_| {},
        parts: &[],
        selectable: &[],
        unselectable: None,
        columns: &[table::NAME, table::CREATED_AT],
        row_conditions: |_| Value::Null,
    };

    pub fn alias(&self, api_version: &str) -> Option<&Alias> {
        self.aliases.iter().find(|alias| alias.api_version == api_version)
    }

    /// Converts between any two served versions. The result is normalised but not defaulted.
    pub fn convert(&self, object: &Value, api_version: &str) -> Option<Value> {
        let mut converted = object.clone();
        let mut step = |change: fn(&mut Value), api_version: &str| {
            change(&mut converted);
            converted.set("apiVersion", api_version);
            normalize(kind_shape(api_version, self.name)?, &mut converted, Value::null()).ok()
        };
        if let Some(alias) = self.alias(object["apiVersion"].str()) {
            step(alias.to_stored, self.api_version)?;
        }
        if api_version != self.api_version {
            step(self.alias(api_version)?.from_stored, api_version)?;
        }
        Some(converted)
    }

    fn part(&self, name: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.name == name)
    }

    fn guards_status(&self) -> bool {
        !self.status_always && self.part("status").is_some()
    }

    fn count_generation(&self, object: &mut Value, write: &Write) {
        let changed = |path: &&str| {
            let shape = path.split('.').try_fold(write.shape, Shape::child).unwrap_or(&Shape::Any);
            !semantic_eq(shape, object.at(path), write.old.at(path))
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
        let unknown = normalize(shape, object, trusted)?;
        let normal = object.clone();
        apply_defaults(shape, object, trusted);
        normalize(shape, object, &normal)?;
        (self.unreadable)(object).map_or(Ok(unknown), |problem| Err(DecodeError::new(problem)))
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
        if root.error_count() == 0 {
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
