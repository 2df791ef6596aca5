//! Values that upstream is likely to accept.

use std::sync::LazyLock;

use coracle_object::{Map, Value, value};
use coracle_parity::yaml;
use coracle_schema::{Field, Opaque, Shape, Struct};
use fastrand::Rng;

static VALUES: LazyLock<Value> = LazyLock::new(|| table(include_str!("../../differ/values.yaml")));
static SAMPLES: LazyLock<Value> = LazyLock::new(|| table(include_str!("../../differ/samples.yaml")));

fn table(text: &str) -> Value {
    yaml::parse(text).expect("the generator's tables are YAML")
}

pub fn one_of(rng: &mut Rng, choices: &Value) -> Value {
    rng.choice(choices.items()).cloned().unwrap_or_default()
}

pub fn field(rng: &mut Rng, owner: &Struct, field: &Field) -> Value {
    let listed = listed(owner, field);
    let element = if let Shape::List(list) = &field.shape { &list.item } else { &field.shape };
    let fitting: Value = listed.items().iter().filter(|choice| fits(element, choice)).collect();
    let mut pick = || if fitting.is_zero() { of_shape(rng, element, &listed) } else { one_of(rng, &fitting) };
    if matches!(field.shape, Shape::List(_)) { value!([pick()]) } else { pick() }
}

fn listed(owner: &Struct, field: &Field) -> Value {
    let by_type = &VALUES[format!("{}.{}", short_name(owner), field.name).as_str()];
    let has_ending = |key: &str| key.strip_prefix('*').is_some_and(|ending| field.name.ends_with(ending));
    let by_ending = VALUES.map().iter().find(|(key, _)| has_ending(key)).map_or(Value::null(), |(_, values)| values);
    [by_type, &field.facts.allowed(), &VALUES[&field.name], by_ending].into_iter().find(|values| values.is_set()).into()
}

/// Fields of one name may have different shapes.
fn fits(shape: &Shape, value: &Value) -> bool {
    match (shape, value) {
        (Shape::Map(map), Value::Map(entries)) => entries.values().all(|entry| fits(&map.value, entry)),
        (Shape::List(list), Value::List(items)) => items.iter().all(|item| fits(&list.item, item)),
        (Shape::String | Shape::Bytes, Value::String(_)) | (Shape::Int32 | Shape::Int64, Value::Int(_)) => true,
        (Shape::Quantity, Value::String(_) | Value::Float(_)) | (Shape::IntOrString, Value::Int(_)) => true,
        (Shape::Opaque(Opaque::FieldsV1), _) => true,
        _ => false,
    }
}

fn of_shape(rng: &mut Rng, shape: &Shape, listed: &Value) -> Value {
    let choices = match shape {
        Shape::Struct(found) => return smallest(rng, found),
        Shape::List(list) => return value!([of_shape(rng, &list.item, listed)]),
        Shape::Map(map) => return Map::from_iter([(word(rng), of_shape(rng, &map.value, listed))]).into(),
        // The enum of a map's values.
        Shape::String if listed[0].as_str().is_some() => listed.clone(),
        Shape::String => return word(rng).into(),
        Shape::Bool => value!([true, true, false]),
        Shape::Int32 | Shape::Int64 => value!([1, 1, 2, 3]),
        Shape::Float => value!([1, 2.5]),
        Shape::Bytes => value!(["YQ==", "e30="]),
        Shape::Quantity => value!(["1", "100m", "1024Mi", "1.5", 2]),
        Shape::IntOrString => value!([1, 2, "50%"]),
        Shape::Time => value!(["2024-01-02T03:04:05Z", "2024-06-07T08:09:10+02:00"]),
        Shape::MicroTime => value!(["2024-01-02T03:04:05.000006Z"]),
        Shape::Opaque(Opaque::SchemaOrArray) => value!([{ "type": "string" }]),
        Shape::Opaque(Opaque::SchemaOrBool) => value!([{ "type": "string" }, true, false]),
        Shape::Opaque(Opaque::SchemaOrStrings) => value!([["size"], { "type": "object" }]),
        Shape::Opaque(Opaque::Json) => value!([{}, "a", 1]),
        Shape::Opaque(_) | Shape::Any => value!([{ "a": 1 }]),
    };
    one_of(rng, &choices)
}

pub fn word(rng: &mut Rng) -> &'static str {
    rng.choice(["one", "two", "three", "four-a", "five5"]).unwrap_or_default()
}

/// A struct with one of its samples, if it has any, and its required fields.
pub fn smallest(rng: &mut Rng, owner: &Struct) -> Value {
    let mut value = Value::empty_map();
    if let Some(sample) = rng.choice(samples(owner)) {
        adopt(rng, owner, &sample, &mut value);
    }
    for required in owner.fields.iter().filter(|field| field.required) {
        if value[&required.name].is_null() {
            value.set(&required.name, field(rng, owner, required));
        }
    }
    value
}

/// Switches a struct to a sample that has the field, so that setting it breaks no union.
pub fn make_room(rng: &mut Rng, owner: &Struct, name: &str, value: &mut Value) {
    let samples = samples(owner);
    let Some(sample) = rng.choice(samples.iter().filter(|sample| sample.contains_key(name)).collect::<Vec<_>>()) else {
        return;
    };
    let is_optional = |key: &str| owner.field(key).is_some_and(|field| !field.required);
    value.map_mut().retain(|key, _| !(is_optional(key) && samples.iter().any(|sample| sample.contains_key(key))));
    adopt(rng, owner, sample, value);
}

fn adopt(rng: &mut Rng, owner: &Struct, sample: &Map, value: &mut Value) {
    for (key, given) in sample.iter() {
        match owner.field(key) {
            Some(found) if given.is_null() => value.set(key, field(rng, owner, found)),
            _ => value.set(key, given),
        }
    }
}

fn samples(owner: &Struct) -> Vec<Map> {
    let group = owner.name.split('.').next().unwrap_or_default();
    let listed = SAMPLES.get(&format!("{group}.{}", short_name(owner))).unwrap_or(&SAMPLES[short_name(owner)]);
    let expand =
        |sample: &Value| sample.as_str().map_or(sample.map().clone(), |name| Map::from_iter([(name, Value::Null)]));
    listed.items().iter().map(expand).collect()
}

fn short_name(owner: &Struct) -> &str {
    owner.name.rsplit('.').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use coracle_schema::Types;

    use super::*;

    #[test]
    fn the_tables_name_only_types_and_fields_that_exist() {
        let structs: Vec<&Struct> = Types::ALL.shapes().filter_map(Shape::as_struct).collect();
        let has = |type_name: &str, field: &str| {
            let type_name = type_name.rsplit('.').next().unwrap();
            structs
                .iter()
                .any(|found| (type_name.is_empty() || short_name(found) == type_name) && found.field(field).is_some())
        };
        for key in VALUES.map().keys().filter(|key| !key.starts_with('*')) {
            let (type_name, field) = key.split_once('.').unwrap_or(("", key));
            assert!(has(type_name, field), "{key}");
        }
        for (type_name, samples) in SAMPLES.map().iter() {
            for sample in samples.items() {
                let mut fields = sample.as_str().into_iter().chain(sample.map().keys().map(|key| key.as_str()));
                assert!(fields.all(|field| has(type_name, field)), "{type_name}: {sample}");
            }
        }
    }
}
