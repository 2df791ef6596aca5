use coracle_object::{Value, value};

use super::{Coercion, Schema, go_regex, translate_regex};

fn schema_of(spec: Value) -> Schema {
    Schema::of_resource(&value!({ "type": "object", "properties": { "spec": spec } }))
}

#[test]
fn coercing_copies_only_the_way_to_a_change() {
    let open = value!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    let schema = schema_of(value!({ "type": "object", "properties": { "open": open, "size": { "default": 1 } } }));
    let sent = value!({ "spec": { "open": { "a": [1] }, "colour": "red" } });
    let mut object = sent.clone();
    assert_eq!(schema.coerce(&mut object, Value::null(), Coercion::Sent).unwrap(), ["spec.colour"]);
    assert_eq!(object["spec"]["size"].int(), 1);
    assert!(object["spec"]["open"].is_same(&sent["spec"]["open"]));

    let mut again = object.clone();
    schema.coerce(&mut again, Value::null(), Coercion::Stored).unwrap();
    assert!(again.is_same(&object));
}

#[test]
fn defaults_that_double_at_every_level_are_an_error_and_not_a_hang() {
    let wrap = |inner: Value, _| value!({ "type": "array", "default": [{}, {}], "items": { "type": "object", "properties": { "a": inner } } });
    let schema = schema_of((0..40).fold(value!({ "type": "string" }), wrap));
    let error = schema.coerce(&mut value!({}), Value::null(), Coercion::Sent).unwrap_err();
    assert!(error.to_string().contains("defaults"), "{error}");
}

#[test]
fn patterns_mean_what_they_do_in_go() {
    for (pattern, matching, other) in [
        (r"^\d+$", "1", "١"),
        (r"^[\w-.]+$", "a-.", "é"),
        ("^a{,2}$", "a{,2}", "a"),
        ("^[[a]]$", "a]", "a"),
        ("^[a&&b]$", "&", "c"),
        (r"(?ii)^\Qa.\E$", "A.", "ab"),
    ] {
        let regex = go_regex(pattern).unwrap();
        assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
    }
    assert_eq!(translate_regex("a**").unwrap_err(), "error parsing regexp: invalid nested repetition operator: `**`");
}
