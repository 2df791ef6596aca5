use coracle_object::{Value, value};

use crate::Lab;
use crate::definitions::widgets;
use crate::server::Server;

/// `spec.size` in v1 is `spec.length` in v2. `spoil` gets each converted object.
fn converter(spoil: fn(&mut Value)) -> (Lab, Server) {
    let server = Server::start(move |_, request| {
        let wanted = &request["desiredAPIVersion"];
        let (from, to) =
            if *wanted == "example.com/v2" { ("spec.size", "spec.length") } else { ("spec.length", "spec.size") };
        let convert = |original: &Value| {
            let mut object = original.clone();
            object.set("apiVersion", wanted);
            object.set_at(to, original.at(from));
            object.set_at(from, Value::Null);
            spoil(&mut object);
            object
        };
        let converted: Value = request["objects"].items().iter().map(convert).collect();
        value!({ "result": { "status": "Success" }, "convertedObjects": converted })
    });
    let lab = Lab::new();
    let webhook = value!({ "conversionReviewVersions": ["v9", "v1"], "clientConfig": server.at("convert") });
    lab.define_widgets(value!({ "strategy": "Webhook", "webhook": webhook }));
    (lab, server)
}

#[test]
fn the_stored_version_needs_no_call_and_a_list_in_another_needs_one() {
    let (lab, server) = converter(|_| {});
    for (name, size) in [("a", 1), ("b", 2)] {
        lab.create_widget("v1", name, value!({ "size": size }));
    }
    assert!(server.heard().is_empty());
    let listed = lab.client.get(&widgets("v2")).unwrap().body;
    let lengths: Value = listed["items"].items().iter().map(|item| item.at("spec.length")).collect();
    assert_eq!((lengths, server.heard().len()), (value!([1, 2]), 1));
}

#[test]
fn an_apply_conflicts_with_an_owner_in_another_version() {
    let (lab, _server) = converter(|_| {});
    lab.create_widget("v1", "a", value!({ "size": 1 }));
    let applied = value!({ "apiVersion": "example.com/v2", "kind": "Widget", "metadata": { "name": "a" }, "spec": { "length": 2 } });
    let refusal = lab.patch("apply-patch+yaml", &format!("{}/a?fieldManager=bob", widgets("v2")), applied).body;
    assert_eq!(refusal["details"]["causes"][0]["field"], ".spec.size", "{refusal}");
}

#[test]
fn of_the_metadata_a_converter_may_change_only_labels_and_annotations() {
    let (lab, _server) = converter(|object| {
        object.set_at("metadata.labels.converted", "yes");
        object.set_at("metadata.finalizers", value!(["a.io/hold"]));
    });
    let created = lab.create_widget("v2", "a", value!({ "length": 1 })).body;
    assert_eq!((created.meta().label("converted"), created.meta().finalizers().count()), (Some("yes"), 0));
}

#[test]
fn a_converter_that_renames_an_object_fails_the_write() {
    let (lab, _server) = converter(|object| object.set_at("metadata.name", "other"));
    assert_eq!(
        lab.create_widget("v2", "a", value!({})).body["message"],
        "conversion webhook for example.com/v2, Kind=Widget returned invalid object: must have the same name: a != other"
    );
    assert_eq!(lab.client.get(&widgets("v1")).unwrap().body["items"], value!([]));
}

#[test]
fn a_converter_is_followed_where_it_redirects_and_tried_again_when_it_asks() {
    let server = Server::start(|path, _| match path {
        "old" => value!([308, "Location: /busy"]),
        _ => value!([429, "Retry-After: 0"]),
    });
    let lab = Lab::new();
    let webhook = value!({ "conversionReviewVersions": ["v1"], "clientConfig": server.at("old") });
    lab.define_widgets(value!({ "strategy": "Webhook", "webhook": webhook }));
    lab.create_widget("v1", "a", value!({}));
    assert!(lab.client.get(&widgets("v2")).unwrap().body["message"].str().contains("too many requests"));
    assert_eq!(server.paths(), ["old", "busy"].repeat(11));
}

#[test]
fn a_converter_that_fails_for_an_owners_version_stops_apply_and_costs_an_update_its_managed_fields() {
    let (lab, _server) = converter(|object| {
        if object["apiVersion"] == "example.com/v2" && object.meta().label("spoiled").is_some() {
            object.set("kind", "Other");
        }
    });
    lab.create_widget("v2", "a", value!({ "length": 1 }));
    let path = format!("{}/a?fieldManager=bob", widgets("v1"));
    let spoiled = value!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": { "name": "a", "labels": { "spoiled": "yes" } } });
    let refusal = lab.patch("apply-patch+yaml", &path, spoiled.clone()).body;
    assert!(refusal["message"].str().starts_with("failed to convert new object: conversion webhook"), "{refusal}");
    let patched = lab.patch("merge-patch+json", &path, spoiled);
    assert_eq!((patched.code, patched.body.at("metadata.managedFields")), (200, Value::null()));
}

#[test]
fn an_apply_that_empties_its_labels_through_a_converter_prunes_those_that_nobody_owns() {
    let (lab, _server) = converter(|object| {
        if object.meta().label("a").is_some() {
            object.set_at("metadata.labels.unowned", "yes");
        }
    });
    let apply = |version: &str, labels: Value| {
        let metadata = value!({ "name": "a", "labels": labels });
        let applied =
            value!({ "apiVersion": format!("example.com/{version}"), "kind": "Widget", "metadata": metadata });
        lab.patch("apply-patch+yaml", &format!("{}/a?fieldManager=bob", widgets(version)), applied).body
    };
    assert_eq!(apply("v2", value!({ "a": "one" })).meta().label("unowned"), Some("yes"));
    let emptied = apply("v1", value!({}));
    assert!(emptied["kind"] == "Widget" && emptied.meta().labels().is_empty(), "{emptied}");
}
