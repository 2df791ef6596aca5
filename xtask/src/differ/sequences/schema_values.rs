//! Values that a CRD's schema is likely to accept. They come from few choices, so that managers often meet.

use coracle_object::{Map, Value, value};
use fastrand::Rng;

use crate::differ::plausible::one_of;

/// How many of an object's optional fields are set, on average and at the root. Fewer are set further down.
const FIELDS_SET: usize = 4;

pub fn value(rng: &mut Rng, schema: &Value, depth: usize) -> Value {
    if schema["nullable"].bool() && rng.u8(..4) == 0 {
        return Value::Null;
    }
    let choices = match (schema["type"].str(), schema["format"].str()) {
        _ if schema["enum"].is_set() => schema["enum"].clone(),
        _ if schema["default"].is_set() && (schema["pattern"].is_set() || rng.u8(..4) == 0) => {
            value!([&schema["default"]])
        }
        _ if schema["x-kubernetes-int-or-string"].bool() => value!([1, "2"]),
        ("object", _) => return object(rng, schema, depth),
        ("array", _) => return list(rng, schema, depth),
        ("string", "date-time") => value!(["2024-01-02T03:04:05Z", "2025-01-02T03:04:05Z"]),
        ("string", "byte") => value!(["YQ==", "e30="]),
        ("string", _) => value!(["one", "two", "three"]),
        ("integer", _) => value!([1, 2, 3]),
        ("number", _) => value!([1, 2.5]),
        ("boolean", _) => value!([true, false]),
        _ => anything(),
    };
    one_of(rng, &choices)
}

fn anything() -> Value {
    value!([1, "one", {}, [], [1, 2], { "a": 1 }, { "a": { "b": 1 } }, { "a": { "c": 2 }, "d": [{ "e": 1 }] }])
}

fn object(rng: &mut Rng, schema: &Value, depth: usize) -> Value {
    let (properties, mut fields) = (schema["properties"].map(), Map::default());
    let wanted = FIELDS_SET.saturating_sub(depth / 2);
    for (name, own) in properties.iter() {
        let is_required = schema["required"].strings().any(|required| *name == required);
        if is_required || rng.usize(..properties.len() + 2) < wanted {
            fields.insert(name.clone(), value(rng, own, depth + 1));
        }
    }
    let others = &schema["additionalProperties"];
    if others.is_set() || schema["x-kubernetes-preserve-unknown-fields"].bool() {
        for key in ["a", "b"] {
            if rng.bool() {
                fields.insert(key, value(rng, others, depth + 1));
            }
        }
    }
    if schema["x-kubernetes-embedded-resource"].bool() {
        fields.insert("apiVersion", "v1");
        fields.insert("kind", "ConfigMap");
        fields.insert("metadata", one_of(rng, &value!([{ "name": "one" }, { "labels": { "a": "b" } }])));
    }
    fields.into()
}

/// No two items have the same key.
fn list(rng: &mut Rng, schema: &Value, depth: usize) -> Value {
    let keys = &schema["x-kubernetes-list-map-keys"];
    let is_same = |a: &Value, b: &Value| a == b || (keys.is_set() && keys.strings().all(|key| a[key] == b[key]));
    let mut items: Vec<Value> = Vec::new();
    for _ in 0..rng.i64(0..4).max(schema["minItems"].int()) {
        let item = value(rng, &schema["items"], depth + 1);
        if !items.iter().any(|other| is_same(other, &item)) {
            items.push(item);
        }
    }
    items.into()
}
