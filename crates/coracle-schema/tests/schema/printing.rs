use coracle_object::value;
use coracle_schema::{go_json, tagged_json};

use crate::shape;

#[test]
fn an_internal_type_prints_every_field_under_its_go_name() {
    let toleration = value!({ "operator": "Exists", "value": "x" });
    let expected = r#"{"Key":"","Operator":"Exists","Value":"x","Effect":"","TolerationSeconds":null}"#;
    assert_eq!(go_json(shape("core.v1.Toleration"), &toleration), expected);
    assert_eq!(tagged_json(shape("core.v1.Toleration"), &toleration), r#"{"operator":"Exists","value":"x"}"#);
}

#[test]
fn meta_types_keep_their_tags_and_their_order() {
    let selector = value!({ "matchExpressions": [{ "key": "a", "operator": "Exists" }], "matchLabels": { "b": "c" } });
    let expected = r#"{"matchLabels":{"b":"c"},"matchExpressions":[{"key":"a","operator":"Exists"}]}"#;
    assert_eq!(go_json(shape("meta.v1.LabelSelector"), &selector), expected);
}

#[test]
fn metadata_is_flattened_into_an_internal_template() {
    let template = value!({ "metadata": { "labels": { "a": "b" } }, "spec": {} });
    let printed = go_json(shape("core.v1.PodTemplateSpec"), &template);
    assert!(printed.starts_with(r#"{"labels":{"a":"b"},"Spec":{"Volumes":null,"#), "{printed}");
}
