//! The row that describes a built-in kind.

mod rules;

use coracle_object::time::Timestamp;
use coracle_object::{Str, Value};
use coracle_release::{Gate, Release};
use coracle_schema::{Stage, Types, normalize_at};

pub use self::rules::BuiltInRules;
use crate::check::{At, metadata};
use crate::table::{self, Column};
use crate::{Traits, Write};

type Prepare = fn(&mut Value, &Write);
type Check = fn(At, &Write);

/// Hooks see the object in `api_version`, normalised and defaulted. A list or map that was sent empty is still
/// set: ask `is_zero` for whether it has items. Start a row from [`Kind::BASE`].
pub struct Kind {
    /// The stored version.
    pub api_version: &'static str,
    pub name: &'static str,
    pub aliases: &'static [Alias],
    pub traits: Traits,
    /// The dotted paths whose changes the generation counts. Empty if the server leaves it alone.
    pub generation: &'static [&'static str],
    /// The generation is counted only where the release has this.
    pub generation_gate: Option<Gate>,
    /// An empty list or map in place of none begins a generation too, each time that it is sent.
    pub generation_is_exact: bool,
    /// See [`Rules::ignored_fields`]. If empty, they are the status where that is a subresource.
    pub ignored_fields: &'static [&'static str],
    /// A create keeps the status that it was sent, although there is a status subresource.
    pub status_on_create: bool,
    /// Every write to the object sets its status too, although there is a status subresource.
    pub status_always: fn(&Release) -> bool,
    /// Why an object that has the right shape still cannot be decoded.
    pub unreadable: fn(&Value) -> Option<String>,
    /// See [`Rules::default_times`].
    pub default_times: fn(&mut Value, Timestamp),
    /// Runs on every write, before the fields of the features that are off are dropped.
    pub prepare_as_sent: Prepare,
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
/// target lacks, or normalise, but must add no empty list or map.
pub struct Alias {
    pub api_version: &'static str,
    pub to_stored: fn(&mut Value),
    pub from_stored: fn(&mut Value),
    /// See [`Rules::convert_onto`].
    pub onto_stored: fn(&mut Value, &Value),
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
    /// Likewise, where the release has this.
    Gated(&'static str, Gate),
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
        Alias { api_version, to_stored: |_| {}, from_stored: |_| {}, onto_stored: |_, _| {}, selectable: &[] }
    }
}

impl Kind {
    pub const BASE: Kind = Kind {
        api_version: "",
        name: "",
        aliases: &[],
        traits: Traits::USUAL,
        generation: &[],
        generation_gate: None,
        generation_is_exact: false,
        ignored_fields: &[],
        status_on_create: false,
        status_always: |_| false,
        unreadable: |_| None,
        default_times: |_, _| {},
        prepare_as_sent: |_, _| {},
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

    /// Converts between any two served versions. The result is normalised but not defaulted, and keeps its empty lists.
    pub fn convert(&self, types: Types, object: &Value, api_version: &str) -> Option<Value> {
        let mut converted = object.clone();
        let mut step = |change: fn(&mut Value), api_version: &str| {
            change(&mut converted);
            converted.set("apiVersion", api_version);
            normalize_at(Stage::Decoded, types.kind(api_version, self.name)?, &mut converted, Value::null()).ok()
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
}
