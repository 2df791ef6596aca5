//! A CRD's OpenAPI schema, compiled: it prunes, defaults and validates custom resources, and gives their [`Shape`].
//!
//! Start at `Schema` below. `coerce` prunes and defaults, and `validate` checks the result.
//!
//! [`Shape`]: crate::Shape

mod coerce;
mod constraint;
mod correlate;
mod formats;
mod pattern;
mod regex_dialect;
mod survey;
#[cfg(test)]
mod tests;
mod to_shape;
mod validate;

use coracle_object::{Str, Value};

pub use self::coerce::Coercion;
use self::constraint::Constraint;
pub use self::formats::{is_date_time, is_known_format};
use self::pattern::Patterns;
pub use self::regex_dialect::{go_regex, translate_regex};
use crate::ListKind;
use crate::normalize::trail::Step;

/// One node of a schema. Compiling never fails: the CRD's own validation is what refuses a bad schema.
#[derive(Debug)]
pub struct Schema {
    /// As messages spell it: `string`, `integer,string`, or empty for any.
    type_name: &'static str,
    nullable: bool,
    /// Has an apiVersion, a kind and metadata of its own.
    is_resource: bool,
    keeps_unknown: bool,
    atomic: bool,
    list: ListKind,
    default: Value,
    format: Str,
    /// Sorted by name.
    properties: Vec<(Str, Schema)>,
    others: Others,
    items: Option<Box<Schema>>,
    constraints: Vec<Constraint>,
    /// What this node or one below it has, so that walks can stay out of the rest.
    within: Within,
}

/// `additionalProperties`.
#[derive(Debug)]
enum Others {
    Unspecified,
    Allowed(bool),
    Schema(Box<Schema>),
}

#[derive(Clone, Copy, Debug)]
struct Within {
    resources: bool,
    unique_items: bool,
    /// Fields that have no schema.
    undeclared: bool,
}

const TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];
const INT_OR_STRING: &str = "integer,string";

impl Schema {
    /// Compiles a normalised `openAPIV3Schema`, whose root is a resource.
    pub fn of_resource(source: &Value) -> Schema {
        let schema = Schema::compile(source, &mut Patterns::default());
        Schema { is_resource: true, within: Within { undeclared: true, ..schema.within }, ..schema }
    }

    fn compile(source: &Value, patterns: &mut Patterns) -> Schema {
        let mut child = |source: &Value| Schema::compile(source, patterns);
        let properties: Vec<_> =
            source["properties"].map().iter().map(|(name, own)| (name.clone(), child(own))).collect();
        let items = source["items"].as_map().map(|_| Box::new(child(&source["items"])));
        let others = match &source["additionalProperties"] {
            Value::Null => Others::Unspecified,
            Value::Bool(allowed) => Others::Allowed(*allowed),
            own => Others::Schema(Box::new(child(own))),
        };
        let list = match source["x-kubernetes-list-type"].str() {
            "set" => ListKind::Set,
            "map" => ListKind::Keyed(source["x-kubernetes-list-map-keys"].items().iter().map(Value::to_str).collect()),
            _ => ListKind::Atomic,
        };
        let is_resource = source["x-kubernetes-embedded-resource"].bool();
        let keeps_unknown = source["x-kubernetes-preserve-unknown-fields"].bool();
        let undeclared = is_resource || keeps_unknown || matches!(others, Others::Allowed(_));
        let mut within = Within { resources: is_resource, unique_items: list != ListKind::Atomic, undeclared };
        for below in properties.iter().map(|(_, own)| own).chain(items.as_deref()).chain(others.schema()) {
            within.resources |= below.within.resources;
            within.unique_items |= below.within.unique_items;
            within.undeclared |= below.within.undeclared;
        }
        let named = TYPES.into_iter().find(|name| source["type"] == *name).unwrap_or_default();
        Schema {
            type_name: if source["x-kubernetes-int-or-string"].bool() { INT_OR_STRING } else { named },
            nullable: source["nullable"].bool(),
            is_resource,
            keeps_unknown,
            atomic: source["x-kubernetes-map-type"] == "atomic",
            list,
            default: source["default"].clone(),
            format: source["format"].to_str(),
            properties,
            others,
            items,
            constraints: Constraint::all_of(source, patterns),
            within,
        }
    }

    pub fn property(&self, name: &str) -> Option<&Schema> {
        let index = self.properties.binary_search_by(|(own, _)| own.as_str().cmp(name)).ok()?;
        Some(&self.properties[index].1)
    }

    pub fn items(&self) -> Option<&Schema> {
        self.items.as_deref()
    }

    /// The schema of a map's entry, and the step that leads to it.
    fn entry<'a>(&self, key: &'a str) -> Option<(&Schema, Step<'a>)> {
        let property = self.property(key).map(|own| (own, Step::Key(key)));
        property.or(self.others.schema().map(|own| (own, Step::Entry(key))))
    }
}

impl Others {
    fn schema(&self) -> Option<&Schema> {
        if let Others::Schema(schema) = self { Some(schema) } else { None }
    }
}

/// The fields that every resource has, whatever its schema says.
pub fn is_resource_field(name: &str) -> bool {
    matches!(name, "apiVersion" | "kind" | "metadata")
}
