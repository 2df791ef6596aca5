//! Seeded random values of any shape, rich in zeros, nulls and odd spellings.

use coracle_object::{List, Map, Value, value};
use coracle_schema::{Opaque, Shape};
use fastrand::Rng;

pub fn arbitrary(shape: &Shape, rng: &mut Rng, depth: usize) -> Value {
    let count = if depth == 0 { 0 } else { rng.usize(..3) };
    let child = |shape: &Shape, rng: &mut Rng| arbitrary(shape, rng, depth - 1);
    let schema = crate::shape("apiextensions.v1.JSONSchemaProps");
    let choices = match shape {
        Shape::Bool => value!([true, false]),
        Shape::Int32 => value!([0, 1, (-1), (i32::MAX), (i32::MIN)]),
        Shape::Int64 => value!([0, 300, (i64::MAX), (i64::MIN)]),
        Shape::Float => value!([0, 2.0, 0.5, 1e300]),
        Shape::String => value!(["", "a", "é<\n", ("long".repeat(50))]),
        Shape::Bytes => value!(["", "YR==", [0, 255]]),
        Shape::Quantity => value!([0, 0.5, "+1", "1024Mi", "1e3", "-1.5Gi"]),
        Shape::IntOrString => value!([0, (-7), "", "25%"]),
        Shape::Time => value!(["1970-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59.5+02:00"]),
        Shape::MicroTime => value!(["1969-12-31T23:59:59.250000Z", "2024-02-29T00:00:00.000001-08:00"]),
        Shape::Opaque(Opaque::SchemaOrBool) => value!([true, false, (arbitrary(schema, rng, depth / 2))]),
        Shape::Opaque(Opaque::SchemaOrArray) => value!([[], [{}, {}], (arbitrary(schema, rng, depth / 2))]),
        Shape::Opaque(Opaque::SchemaOrStrings) => value!([[], ["a", ""], (arbitrary(schema, rng, depth / 2))]),
        Shape::Any | Shape::Opaque(_) => value!([{}, { "a": [1, null, ""] }, "", 0]),
        Shape::List(list) => value!([((0..count).map(|_| child(&list.item, rng)).collect::<List>())]),
        Shape::Map(map) => value!([((0..count).map(|key| ("k".repeat(key), child(&map.value, rng))).collect::<Map>())]),
        Shape::Struct(found) => {
            // Protobuf does not carry the apiVersion and kind of an object that lies inside another.
            let carried = |name: &str| found.facts.api_version().is_none() || !matches!(name, "apiVersion" | "kind");
            let chosen: Vec<_> = found
                .fields
                .iter()
                .filter(|field| depth > 0 && carried(&field.name) && rng.usize(..found.fields.len()) < 4)
                .collect();
            value!([(chosen.into_iter().map(|field| (field.name.clone(), child(&field.shape, rng))).collect::<Map>())])
        }
    };
    if rng.u8(..12) == 0 { Value::Null } else { choices[rng.usize(..choices.items().len())].clone() }
}
