//! What an OpenAPI schema says about data: its type, how to read it, and how large it can be.

use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_object::{Str, Value, value};
use coracle_release::{Gate, Release};

use crate::syntax::RESERVED;
use crate::types::{Object, Type};

/// The largest request, which bounds whatever a schema leaves unbounded.
pub(crate) const REQUEST_BYTES: u64 = 3 * 1024 * 1024;
const CONTENT_BYTES: u64 = REQUEST_BYTES - 2;

pub(crate) struct Decl {
    pub ty: Type,
    /// The most items, entries or bytes. Zero for numbers, flags and objects.
    pub most: u64,
    /// The fewest bytes that it takes as JSON.
    pub fewest_bytes: u64,
    /// Of a list's items or a map's values.
    pub element: Option<Arc<Decl>>,
    /// The longest key of a map.
    pub longest_key: u64,
    /// For a set or map list, whose order does not count: the fields that identify an item.
    pub keys: Option<Vec<Str>>,
    /// Whether such a list differs from one that repeats an item.
    pub is_strict_set: bool,
}

impl Decl {
    pub fn scalar(ty: Type, most: u64, fewest_bytes: u64) -> Decl {
        Decl { ty, most, fewest_bytes, element: None, longest_key: 0, keys: None, is_strict_set: false }
    }

    pub fn list(item: Decl, most: u64) -> Decl {
        let ty = Type::list(item.ty.clone());
        Decl { element: Some(Arc::new(item)), ..Decl::scalar(ty, most, 2) }
    }

    pub fn map(longest_key: u64, value: Decl, most: u64) -> Decl {
        let ty = Type::map(Type::String, value.ty.clone());
        Decl { element: Some(Arc::new(value)), longest_key, ..Decl::scalar(ty, most, 2) }
    }

    /// Fields whose names cannot be escaped are left out.
    pub fn object<'a>(name: &str, fields: impl IntoIterator<Item = (&'a str, Decl)>) -> Decl {
        let fields = fields.into_iter().filter_map(|(key, decl)| Some((escape(key)?, (key.into(), Arc::new(decl)))));
        Decl::scalar(
            Type::Object(Arc::new(Object { name: name.into(), fields: fields.collect(), is_open: false })),
            0,
            2,
        )
    }

    /// None for a schema without a type, which expressions cannot see. A `resource` also shows its name and kind.
    pub fn of(schema: &Value, name: &str, resource: bool, release: &Release) -> Option<Decl> {
        let limit = |key: &str| schema[key].as_int().map(|limit| u64::try_from(limit).unwrap_or(0));
        let longest_text = limit("maxLength").map(|characters| characters.saturating_mul(4));
        if schema["x-kubernetes-int-or-string"].bool() {
            return Some(Decl::scalar(Type::Dyn, longest_text.unwrap_or(CONTENT_BYTES), 1));
        }
        Some(match (schema["type"].str(), schema["format"].str()) {
            ("boolean", _) => Decl::scalar(Type::Bool, 0, 4),
            ("integer", _) => Decl::scalar(Type::Int, 0, 1),
            ("number", _) => Decl::scalar(Type::Double, 0, 1),
            ("string", "byte") => Decl::scalar(Type::Bytes, limit("maxLength").unwrap_or(CONTENT_BYTES), 2),
            ("string", "duration") => Decl::scalar(Type::Duration, 32, 3),
            ("string", "date") => Decl::scalar(Type::Timestamp, 12, 12),
            ("string", "date-time") => Decl::scalar(Type::Timestamp, 32, 21),
            ("string", _) => {
                let longest_choice = schema["enum"].strings().map(|choice| choice.len() as u64).max();
                Decl::scalar(Type::String, longest_text.or(longest_choice).unwrap_or(CONTENT_BYTES), 2)
            }
            ("array", _) => {
                let item = Decl::child(&schema["items"], name, "@idx", release)?;
                let most = limit("maxItems").unwrap_or(CONTENT_BYTES / (item.fewest_bytes + 1));
                let keys = matches!(schema["x-kubernetes-list-type"].str(), "set" | "map")
                    .then(|| schema["x-kubernetes-list-map-keys"].strings().map(Str::from).collect());
                Decl { keys, is_strict_set: release.has(Gate::CelStrictSetEquality), ..Decl::list(item, most) }
            }
            ("object", _) if schema["additionalProperties"].as_map().is_some() => {
                let value = Decl::child(&schema["additionalProperties"], name, "@elem", release)?;
                let most = limit("maxProperties").unwrap_or(CONTENT_BYTES / (value.fewest_bytes + 6));
                Decl::map(0, value, most)
            }
            ("object", _) if resource => Decl::of_object(&with_identity(schema, release), name, release),
            ("object", _) => Decl::of_object(schema, name, release),
            _ => return None,
        })
    }

    fn child(schema: &Value, parent: &str, step: &str, release: &Release) -> Option<Decl> {
        let named = matches!(schema["type"].str(), "object" | "array");
        let name = if named { format!("{parent}.{step}") } else { String::new() };
        Decl::of(schema, &name, schema["x-kubernetes-embedded-resource"].bool(), release)
    }

    fn of_object(schema: &Value, name: &str, release: &Release) -> Decl {
        let required: BTreeSet<_> = schema["required"].strings().collect();
        let mut fewest_bytes = 2;
        let fields = schema["properties"].map().iter().filter_map(|(key, property)| {
            let decl = Decl::child(property, name, escape(key).as_ref().unwrap_or(key), release)?;
            if required.contains(key.as_str()) && property["default"].is_null() {
                fewest_bytes += key.len() as u64 + decl.fewest_bytes + 4;
            }
            Some((key.as_str(), decl))
        });
        let object = Decl::object(name, fields);
        Decl { fewest_bytes, ..object }
    }
}

/// The schema with the fields that every resource has.
fn with_identity(written: &Value, release: &Release) -> Value {
    let paths = ["kind", "apiVersion", "metadata.properties.name", "metadata.properties.generateName"];
    let mut schema = written.clone();
    if !paths.iter().all(|path| schema["properties"].at(path)["type"] == "string") {
        let text = value!({ "type": "string" });
        let metadata = value!({ "type": "object", "properties": { "name": &text, "generateName": &text } });
        for (key, property) in [("kind", &text), ("apiVersion", &text), ("metadata", &metadata)] {
            schema["properties"][key] = property.clone();
        }
    }
    if release.has(Gate::CelBoundedNames) {
        for field in ["name", "generateName"] {
            let path = format!("properties.metadata.properties.{field}.maxLength");
            schema.set_at(&path, written.at(&path).as_int().unwrap_or(253));
        }
    }
    schema
}

/// A property's name as expressions write it.
pub(crate) fn escape(key: &str) -> Option<Str> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric();
    if key.bytes().next()?.is_ascii_digit() || !key.bytes().all(|byte| plain(byte) || b"_.-/".contains(&byte)) {
        return None;
    }
    Some(match key {
        _ if RESERVED.contains(&key) => format!("__{key}__").into(),
        _ if key.bytes().all(plain) => key.into(),
        _ => [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")]
            .iter()
            .fold(key.to_owned(), |name, (from, to)| name.replace(from, to))
            .into(),
    })
}
