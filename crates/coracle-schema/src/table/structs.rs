//! The table of structs: `name …`, and below it `jsonName shape GoName protobufNumber …` for each field.
//!
//! A row named `=` is the first line as earlier releases have it.

use std::sync::Arc;

use coracle_object::{Str, Value};

use coracle_release::Version;

use super::Types;
use super::row::Row;
use crate::protobuf::{Numbered, layout};
use crate::{Field, ListKind, ListShape, MapShape, Opaque, PatchStrategy, Shape, Struct};

/// What only a built-in struct has.
#[derive(Clone, Debug, Default)]
pub struct StructFacts {
    row: Row,
    /// The places of its fields, in the order of their declaration.
    pub(crate) declared: Vec<usize>,
    pub(crate) numbered: Vec<Numbered>,
}

impl StructFacts {
    /// The apiVersion in which this struct is a kind.
    pub fn api_version(&self) -> Option<&'static str> {
        self.row.get("apiVersion")
    }

    /// The releases that deprecate and remove this kind, and the apiVersion that replaces it, if any does.
    pub fn deprecation(&self) -> Option<(&'static str, &'static str, Option<&'static str>)> {
        let mut words = self.row.items("deprecated");
        Some((words.next()?, words.next()?, words.next()))
    }

    /// The fields of the internal type where they differ: each a Go name, perhaps followed by `:` and its zero.
    pub(crate) fn internal(&self) -> Option<&'static str> {
        self.row.get("internal")
    }

    /// `x-kubernetes-unions`, or null.
    pub fn unions(&self) -> Value {
        self.row.json("unions")
    }
}

/// What only a built-in field has.
#[derive(Clone, Debug, Default)]
pub struct FieldFacts {
    row: Row,
    /// Its Go name, after those of the embedded structs that hold it: `VolumeSource.HostPath`.
    pub go_path: &'static str,
    /// The protobuf numbers along `go_path`; empty when protobuf leaves the field out.
    pub(crate) numbers: Vec<u32>,
    pub(crate) omit_zero: bool,
    /// Protobuf wraps this field's list, or each list in its map, in a message.
    pub(crate) wrapped: bool,
}

impl FieldFacts {
    /// The strings that the field or its elements may be, or null.
    pub fn allowed(&self) -> Value {
        self.row.json("enum")
    }

    /// `x-kubernetes-list-type`, where the field states it.
    pub fn list_type(&self) -> Option<&'static str> {
        self.row.get("list")
    }

    /// `x-kubernetes-map-type`, where the field states it.
    pub fn map_type(&self) -> Option<&'static str> {
        self.row.get("map")
    }

    /// `x-kubernetes-patch-strategy`, where the field states it.
    pub fn patch_strategy(&self) -> Option<&'static str> {
        self.row.get("patch")
    }

    /// The feature gates that must all be on, or else a write loses the field.
    pub fn gates(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.row.items("gate")
    }

    /// The Go type of the field, or of its elements `depth` levels down, where the shape does not tell it.
    pub fn go_type(&self, depth: usize) -> Option<&'static str> {
        self.row.items("go").nth(depth)
    }
}

/// The forms of a struct's first line, the newest first.
fn heads(block: &'static str) -> impl Iterator<Item = Row> {
    let mut rows = block.lines().map(Row::new);
    rows.next().into_iter().chain(rows.take_while(|row| row.word(0) == "="))
}

pub(super) fn exists_in(block: &'static str, version: Version) -> bool {
    heads(block).any(|head| head.is_in(version))
}

/// The first line and the fields that count for `types`.
fn rows_for(block: &'static str, types: Types) -> (Row, Vec<Row>) {
    let mut fields: Vec<_> = block.lines().skip(heads(block).count()).map(Row::new).collect();
    let Some(wanted) = types.0 else {
        let all = fields.clone();
        fields.retain(|row| !all.iter().any(|other| other.word(0) == row.word(0) && other.is_newer_than(*row)));
        return (heads(block).next().unwrap_or_default(), fields);
    };
    let having = Version::all().filter(|version| exists_in(block, *version));
    let version = having.min_by_key(|version| version.minor().abs_diff(wanted.minor())).unwrap_or(wanted);
    fields.retain(|row| row.is_in(version));
    (heads(block).find(|head| head.is_in(version)).unwrap_or_default(), fields)
}

pub(super) fn parse(block: &'static str, types: Types) -> Struct {
    let (head, rows) = rows_for(block, types);
    let fields: Vec<Field> = rows.into_iter().map(|row| field(row, types)).collect();
    let names: Vec<Str> = fields.iter().map(|field| field.name.clone()).collect();

    let mut parsed = Struct::new(fields);
    let fields = &parsed.fields;
    let declared = names.iter().map(|name| fields.partition_point(|field| field.name < *name)).collect();
    let numbered = layout(fields);
    parsed.name = Str::from_static_str(block.split([' ', '\n']).next().unwrap_or_default());
    parsed.atomic = head.has("atomic");
    parsed.facts = StructFacts { row: head, declared, numbered };
    parsed
}

fn field(line: Row, types: Types) -> Field {
    let row = line.after(4);
    let strategy = |name| row.items("patch").any(|strategy| strategy == name);
    let patch = PatchStrategy {
        merge: strategy("merge"),
        merge_key: row.get("mergeKey").map(Str::from_static_str),
        retain_keys: strategy("retainKeys"),
        replace: strategy("replace"),
    };
    // Without a list type, apply follows the patch strategy.
    let list_kind = match (row.get("list"), &patch.merge_key) {
        (Some("map"), _) => ListKind::Keyed(row.strings("keys")),
        (Some("set"), _) => ListKind::Set,
        (None, Some(key)) if patch.merge => ListKind::Keyed(vec![key.clone()]),
        (None, None) if patch.merge => ListKind::Set,
        _ => ListKind::Atomic,
    };
    Field {
        name: Str::from_static_str(line.word(0)),
        shape: shape(types, line.word(1), list_kind, row.get("map").map(|map_type| map_type == "atomic")),
        pointer: row.has("pointer"),
        omit_empty: row.has("omitempty"),
        required: row.has("required"),
        default: row.json("default"),
        patch,
        facts: FieldFacts {
            row,
            go_path: line.word(2),
            numbers: line.word(3).split('.').filter_map(|number| number.parse().ok()).collect(),
            omit_zero: row.has("omitzero"),
            wrapped: row.has("wrapped"),
        },
    }
}

fn shape(types: Types, text: &str, kind: ListKind, atomic: Option<bool>) -> Shape {
    let element = |text| shape(types, text, ListKind::Atomic, None);
    if let Some(item) = text.strip_prefix("[]") {
        return Shape::List(Arc::new(ListShape { item: element(item), kind }));
    }
    if let Some(value) = text.strip_prefix("{}") {
        return Shape::Map(Arc::new(MapShape { value: element(value), atomic: atomic.unwrap_or_default() }));
    }
    match text {
        "bool" => Shape::Bool,
        "int32" => Shape::Int32,
        "int64" => Shape::Int64,
        "float64" => Shape::Float,
        "string" => Shape::String,
        "bytes" => Shape::Bytes,
        "quantity" => Shape::Quantity,
        "intOrString" => Shape::IntOrString,
        "time" => Shape::Time,
        "microTime" => Shape::MicroTime,
        "any" => Shape::Any,
        "rawExtension" => Shape::Opaque(Opaque::RawExtension),
        "fieldsV1" => Shape::Opaque(Opaque::FieldsV1),
        "json" => Shape::Opaque(Opaque::Json),
        "schemaOrArray" => Shape::Opaque(Opaque::SchemaOrArray),
        "schemaOrBool" => Shape::Opaque(Opaque::SchemaOrBool),
        "schemaOrStrings" => Shape::Opaque(Opaque::SchemaOrStrings),
        name => match (types.named(name).expect("the table defines each struct that it names"), atomic) {
            (Shape::Struct(shared), Some(atomic)) => Struct { atomic, ..Struct::clone(shared) }.into(),
            (shared, _) => shared.clone(),
        },
    }
}
