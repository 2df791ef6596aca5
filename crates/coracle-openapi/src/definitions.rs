//! The named schemas of a document, with the built-in ones made from the type table.

use std::collections::BTreeMap;

use coracle_object::{List, Map, Value, split_api_version, value};
use coracle_schema::{Field, ListKind, Opaque, Shape, Struct, Types, zero};

use super::dialect::Dialect;

/// Collects each schema that a document refers to.
pub(super) struct Definitions {
    pub dialect: Dialect,
    pub types: Types,
    descriptions: Value,
    schemas: BTreeMap<String, Value>,
}

impl Definitions {
    pub fn new(dialect: Dialect, types: Types, descriptions: Value) -> Definitions {
        Definitions { dialect, types, descriptions, schemas: BTreeMap::new() }
    }

    pub fn finish(self) -> Map {
        self.schemas.into_iter().collect()
    }

    /// A reference to a schema, which is built unless it is there already.
    pub fn define(&mut self, name: String, build: impl FnOnce(&mut Self, &str) -> Value) -> Value {
        if !self.schemas.contains_key(&name) {
            // A schema may refer to itself.
            self.schemas.insert(name.clone(), Value::Null);
            let mut schema = build(self, &name);
            schema.set_default("description", self.description(&name, ""));
            self.schemas.insert(name.clone(), schema);
        }
        self.dialect.reference(&name)
    }

    /// A reference to a struct of the table.
    pub fn built_in(&mut self, name: &str) -> Value {
        self.schema(self.types.named(name).unwrap_or(&Shape::Any))
    }

    pub fn patch(&mut self) -> Value {
        self.named("meta.v1.Patch", value!({ "type": "object" }))
    }

    pub fn description(&self, definition: &str, field: &str) -> Value {
        self.descriptions[definition][field].clone()
    }

    pub fn schema(&mut self, shape: &Shape) -> Value {
        let typed = |name: &str, format: Option<&str>| value!({ "type": name, "format": format });
        let either = |first, second| value!([typed(first, None), typed(second, None)]);
        match shape {
            Shape::Bool => typed("boolean", None),
            Shape::Int32 => typed("integer", Some("int32")),
            Shape::Int64 => typed("integer", Some("int64")),
            Shape::Float => typed("number", Some("double")),
            Shape::String => typed("string", None),
            Shape::Bytes => typed("string", Some("byte")),
            Shape::Any => typed("object", None),
            Shape::Time => self.named("meta.v1.Time", typed("string", Some("date-time"))),
            Shape::MicroTime => self.named("meta.v1.MicroTime", typed("string", Some("date-time"))),
            Shape::Quantity => self.one_of("pkg.api.resource.Quantity", either("string", "number"), None),
            Shape::IntOrString => {
                self.one_of("pkg.util.intstr.IntOrString", either("integer", "string"), Some("int-or-string"))
            }
            Shape::Opaque(opaque) => self.opaque(*opaque),
            Shape::List(list) => value!({ "type": "array", "items": self.element(&list.item) }),
            Shape::Map(map) => value!({ "type": "object", "additionalProperties": self.element(&map.value) }),
            Shape::Struct(found) => {
                // A field may hold its own variant of a struct, and the definition is that of the table.
                let found = self.types.named(&found.name).and_then(Shape::as_struct).unwrap_or(found);
                self.define(definition_name(&found.name), |this, name| this.object(name, found))
            }
        }
    }

    fn named(&mut self, name: &str, schema: Value) -> Value {
        self.define(definition_name(name), |_, _| schema)
    }

    fn one_of(&mut self, name: &str, choices: Value, format: Option<&str>) -> Value {
        let schema = match self.dialect {
            Dialect::V2 => value!({ "type": "string", "format": format }),
            Dialect::V3 => value!({ "oneOf": choices, "format": format }),
        };
        self.named(name, schema)
    }

    fn opaque(&mut self, opaque: Opaque) -> Value {
        let (name, type_name) = match opaque {
            Opaque::RawExtension => ("pkg.runtime.RawExtension", Some("object")),
            Opaque::FieldsV1 => ("meta.v1.FieldsV1", Some("object")),
            Opaque::Json => ("apiextensions.v1.JSON", None),
            Opaque::SchemaOrArray => ("apiextensions.v1.JSONSchemaPropsOrArray", None),
            Opaque::SchemaOrBool => ("apiextensions.v1.JSONSchemaPropsOrBool", None),
            Opaque::SchemaOrStrings => ("apiextensions.v1.JSONSchemaPropsOrStringArray", None),
        };
        self.named(name, value!({ "type": type_name }))
    }

    fn element(&mut self, shape: &Shape) -> Value {
        let default = match shape {
            Shape::Struct(_) => Value::empty_map(),
            Shape::String | Shape::Int32 | Shape::Int64 | Shape::Bool => zero(shape),
            _ => Value::Null,
        };
        let schema = self.schema(shape);
        self.dialect.annotate(schema, &value!({ "default": default }))
    }

    fn object(&mut self, name: &str, found: &Struct) -> Value {
        let properties: Map =
            found.fields.iter().map(|field| (field.name.clone(), self.property(name, field))).collect();
        let required: List = found.declared().filter(|field| field.required).map(|field| field.name.clone()).collect();
        value!({
            "type": "object",
            "properties": non_empty(properties),
            "required": non_empty(required),
            "x-kubernetes-group-version-kind": non_empty(kinds(found, self.types)),
            "x-kubernetes-map-type": found.atomic.then_some("atomic"),
            "x-kubernetes-unions": found.facts.unions(),
        })
    }

    fn property(&mut self, definition: &str, field: &Field) -> Value {
        let mut schema = self.schema(&field.shape);
        let mut keys = Value::Null;
        match &field.shape {
            Shape::List(list) => {
                schema["items"].set("enum", field.facts.allowed());
                if let (ListKind::Keyed(names), Some(_)) = (&list.kind, field.facts.list_type()) {
                    keys = names.iter().cloned().collect::<List>().into();
                }
            }
            Shape::Map(_) => schema["additionalProperties"].set("enum", field.facts.allowed()),
            _ => schema.set("enum", field.facts.allowed()),
        }
        let notes = value!({
            "default": field.default.clone(),
            "description": self.description(definition, &field.name),
            "x-kubernetes-list-map-keys": keys,
            "x-kubernetes-list-type": field.facts.list_type(),
            "x-kubernetes-map-type": field.facts.map_type(),
            "x-kubernetes-patch-merge-key": field.patch.merge_key.clone(),
            "x-kubernetes-patch-strategy": field.facts.patch_strategy(),
        });
        self.dialect.annotate(schema, &notes)
    }
}

/// Null in place of an empty collection, which `value!` and `set` then leave out.
pub(super) fn non_empty(collection: impl Into<Value>) -> Value {
    Some(collection.into()).filter(|value| !value.is_zero()).unwrap_or_default()
}

pub(super) fn group_version_kind(group: &str, version: &str, kind: &str) -> Value {
    value!({ "group": group, "version": version, "kind": kind })
}

/// The Go import path of a type, with its host name reversed.
pub(super) fn definition_name(table_name: &str) -> String {
    let module = match table_name.split('.').next() {
        Some("pkg") => "apimachinery",
        Some("meta") => "apimachinery.pkg.apis",
        Some("apiextensions") => "apiextensions-apiserver.pkg.apis",
        Some("apiregistration") => "kube-aggregator.pkg.apis",
        _ => "api",
    };
    format!("io.k8s.{module}.{table_name}")
}

fn kinds(found: &Struct, types: Types) -> List {
    let is_in_every_group = matches!(found.name.as_str(), "meta.v1.DeleteOptions" | "meta.v1.WatchEvent");
    let mut versions = if is_in_every_group { types.api_versions() } else { Vec::new() };
    if versions.is_empty() {
        // Status and the discovery kinds are sent as v1.
        versions.extend(found.facts.api_version().map(|own| own.strip_prefix("meta.k8s.io/").unwrap_or(own)));
    }
    let kind = found.name.rsplit('.').next().unwrap_or_default();
    versions
        .into_iter()
        .map(split_api_version)
        .map(|(group, version)| group_version_kind(group, version, kind))
        .collect()
}
