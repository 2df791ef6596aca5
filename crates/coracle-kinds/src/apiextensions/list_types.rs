//! `x-kubernetes-list-type`, its keys, and `x-kubernetes-map-type`.

use coracle_object::{ErrorKind, Value};
use coracle_schema::{Opaque, Shape, go_json};
use rustc_hash::FxHashSet;

use super::schema::{each_inside, must_be};
use crate::check::At;

const LIST_TYPE: &str = "x-kubernetes-list-type";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const KEYS: &str = "x-kubernetes-list-map-keys";

pub(super) fn validate(node: At) {
    node.field(MAP_TYPE).if_set().with(|map_type| {
        must_be(node.field("type"), "object", "x-kubernetes-map-type is specified");
        map_type.one_of(&["atomic", "granular"]);
    });
    let list_type = node.field(LIST_TYPE);
    list_type.if_set().with(|list_type| {
        must_be(node.field("type"), "array", "x-kubernetes-list-type is specified");
        node.when(*list_type == "set" && node["type"] == "array").field("items").with(set_item);
        list_type.one_of(&["atomic", "set", "map"]);
    });
    must_be(list_type.when(!node[KEYS].is_zero()), "map", "x-kubernetes-list-map-keys is non-empty");
    node.when(*list_type == "map").with(keyed_list);
}

fn set_item(item: At) {
    let offender = match item["type"].str() {
        "array" if item[LIST_TYPE].is_set() && item[LIST_TYPE] != "atomic" => LIST_TYPE,
        "object" if item[MAP_TYPE] != "atomic" => MAP_TYPE,
        _ => return,
    };
    // Upstream shows the list type for either.
    item.field(offender)
        .invalid_as(&item[LIST_TYPE], "must be atomic as item of a list with x-kubernetes-list-type=set");
}

fn keyed_list(list: At) {
    let (keys, item) = (list.field(KEYS), list.field("items"));
    keys.required_because("must not be empty if x-kubernetes-list-type is map");
    match item.value() {
        Value::Null => return item.missing("must have a schema if x-kubernetes-list-type is map"),
        Value::List(_) => {
            let shown = go_json(&Shape::Opaque(Opaque::SchemaOrArray), &item);
            return item.error(
                ErrorKind::Invalid,
                Some(shown),
                "must only have a single schema if x-kubernetes-list-type is map",
            );
        }
        _ if item["type"] != "object" => {
            let detail = "must be object if parent array's x-kubernetes-list-type is map";
            return item.field("type").invalid_as(item["type"].str(), detail);
        }
        _ => {}
    }
    // Some errors show every key, so only the first few keys are judged.
    let mut seen = FxHashSet::default();
    for name in keys.value().strings().take(64) {
        let property = item.field("properties").key(name);
        keys.ensure(property.is_set(), "entries must all be names of item properties");
        let kind = property.field("type");
        kind.when(matches!(kind.str(), "array" | "object"))
            .invalid_as("object", "must be a scalar type if parent array's x-kubernetes-list-type is map");
        keys.ensure(seen.insert(name), "must not contain duplicate entries");
    }
}

/// What tells items apart can be neither null nor absent.
pub(super) fn keys_are_always_set(node: At) {
    let list_type = node[LIST_TYPE].str();
    if matches!(list_type, "set" | "map") && node["items"].as_map().is_some() {
        let item = node.field("items");
        item.field("nullable").optional().forbidden(format_args!("cannot be nullable when {LIST_TYPE} is {list_type}"));
        let required: FxHashSet<_> = item["required"].strings().collect();
        for name in node[KEYS].strings().filter(|_| list_type == "map") {
            let key = item.field("properties").key(name).if_set();
            key.when(!required.contains(name)).field("default").required_pointer(
                "this property is in x-kubernetes-list-map-keys, so it must have a default or be a required property",
            );
            key.field("nullable")
                .optional()
                .forbidden(format_args!("this property is in {KEYS}, so it cannot be nullable"));
        }
    }
    each_inside(node, |_, _, child| keys_are_always_set(child));
}
