//! Two writers must never merge into a selector that neither meant.

use coracle_object::{Value, value};
use coracle_schema::{Field, Shape, Struct, Types, built_in};

use crate::object::{Object, conflicts};

/// A second manager that adds to the selector at `path` conflicts, and with force replaces all of it.
fn assert_atomic(mut object: Object, path: &str, first: Value, second: Value) {
    let holding = |selector: &Value| {
        let mut configuration = Value::Null;
        configuration.set_at(path, selector);
        configuration
    };
    object.apply("alice", holding(&first)).unwrap();
    assert_eq!(conflicts(object.apply("bob", holding(&second))), [format!(".{path}")]);
    object.force("bob", holding(&second));
    assert_eq!(*object.live.at(path), second, "{path}");
    assert_eq!(object.managers(), ["bob"], "{path}");
}

/// An object with one field, which is a copy of a built-in type's.
fn holder_of(field: &Field) -> Object {
    let own = [("apiVersion", Shape::String), ("kind", Shape::String), ("metadata", Shape::Any)];
    let fields = own.map(|(name, shape)| Field::new(name, shape)).into_iter().chain([field.clone()]);
    Object::shaped("v1", "Holder", Struct::new(fields.collect()).into())
}

/// Tries the type at every field that has it. Where it is a list's item, the list must be one value.
fn assert_type_atomic(name: &str, first: Value, second: Value) {
    let is_it = |shape: &Shape| shape.as_struct().is_some_and(|found| found.name == name);
    assert_atomic(holder_of(&Field::new("it", built_in(name).unwrap().clone())), "it", first.clone(), second.clone());
    let mut uses = 0;
    for field in Types::ALL.shapes().filter_map(Shape::as_struct).flat_map(|parent| &parent.fields) {
        let [first, second] = match field.shape.item() {
            Some(item) if is_it(item) => [&first, &second].map(|item| value!([item])),
            _ if is_it(&field.shape) => [first.clone(), second.clone()],
            _ => continue,
        };
        assert_atomic(holder_of(field), &field.name, first, second);
        uses += 1;
    }
    assert!(uses > 0, "{name}");
}

#[test]
fn every_label_selector_is_atomic() {
    let [first, second] = ["a", "b"].map(|key| value!({ "matchLabels": { (key): "1" } }));
    assert_type_atomic("meta.v1.LabelSelector", first, second);
}

#[test]
fn plain_selector_maps_are_atomic() {
    for (api_version, kind, path) in [
        ("v1", "Service", "spec.selector"),
        ("v1", "ReplicationController", "spec.selector"),
        ("v1", "Pod", "spec.nodeSelector"),
        ("apps/v1", "Deployment", "spec.template.spec.nodeSelector"),
        ("node.k8s.io/v1", "RuntimeClass", "scheduling.nodeSelector"),
    ] {
        assert_atomic(Object::of(api_version, kind), path, value!({ "a": "1" }), value!({ "b": "2" }));
    }
}

#[test]
fn the_selector_structs_are_atomic() {
    for (name, first, second) in [
        ("NodeSelector", value!({ "nodeSelectorTerms": [{}] }), value!({})),
        ("TopologySelectorTerm", value!({ "matchLabelExpressions": [{ "key": "a" }] }), value!({})),
        ("ObjectFieldSelector", value!({ "fieldPath": "a" }), value!({ "apiVersion": "v1" })),
        ("ResourceFieldSelector", value!({ "resource": "a" }), value!({ "containerName": "b" })),
        ("ConfigMapKeySelector", value!({ "name": "a" }), value!({ "key": "b" })),
        ("SecretKeySelector", value!({ "name": "a" }), value!({ "key": "b" })),
        ("ScopeSelector", value!({ "matchExpressions": [{ "scopeName": "a" }] }), value!({})),
    ] {
        assert_type_atomic(&format!("core.v1.{name}"), first, second);
    }
}
