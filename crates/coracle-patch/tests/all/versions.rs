//! Ownership when versions name one field differently, and when a schema changes.

use coracle_object::time::Timestamp;
use coracle_object::{Status, Value, value};
use coracle_patch::{Manager, Versions};
use coracle_schema::Shape;
use coracle_schema::custom::Schema;

use crate::object::{Object, conflicts};

/// `spec.size` in v1 is `spec.length` in v2.
struct Renamed(&'static [&'static str]);

impl Versions for Renamed {
    fn shape(&self, api_version: &str) -> Option<Shape> {
        self.0.contains(&api_version).then_some(Shape::Any)
    }

    fn convert(&self, object: &Value, api_version: &str) -> Result<Option<Value>, Status> {
        let (from, to) = if api_version == "v1" { ("spec.length", "spec.size") } else { ("spec.size", "spec.length") };
        let mut converted = object.clone();
        converted.set("apiVersion", api_version);
        converted.set_at(to, object.at(from));
        converted.set_at(from, Value::Null);
        Ok(Some(converted))
    }

    fn ignored(&self, _: &str) -> &[&'static str] {
        &[]
    }
}

fn apply(versions: &Renamed, live: &Value, name: &str, api_version: &str, spec: Value) -> Result<Value, Status> {
    let manager = Manager { name, subresource: "", api_version, now: Timestamp::UNIX_EPOCH, versions };
    let shown = versions.convert(live, api_version)?.unwrap();
    manager.apply(&shown, &value!({ "apiVersion": api_version, "kind": "Widget", "spec": spec }), live.is_null(), false)
}

#[test]
fn an_entry_is_compared_and_pruned_in_its_own_version() {
    let both = Renamed(&["v1", "v2"]);
    let live = apply(&both, Value::null(), "alice", "v1", value!({ "size": 1, "colour": "red" })).unwrap();
    assert_eq!(conflicts(apply(&both, &live, "bob", "v2", value!({ "length": 2 })).map(drop)), [".spec.size"]);
    assert_eq!(apply(&both, &live, "alice", "v2", value!({ "length": 1 })).unwrap()["spec"], value!({ "length": 1 }));
    assert_eq!(
        apply(&both, &live, "alice", "v2", value!({ "colour": "red" })).unwrap()["spec"],
        value!({ "colour": "red" })
    );
}

#[test]
fn an_entry_in_a_version_that_is_gone_is_dropped() {
    let live = apply(&Renamed(&["v1"]), Value::null(), "alice", "v1", value!({ "size": 1 })).unwrap();
    let applied = apply(&Renamed(&["v2"]), &live, "bob", "v2", value!({ "length": 2 })).unwrap();
    assert_eq!(applied.at("metadata.managedFields").items().len(), 1);
}

#[test]
fn the_owner_of_a_part_owns_the_whole_once_it_turns_atomic() {
    let shape = |map_type: &str| {
        let selector = value!({ "type": "object", "additionalProperties": { "type": "string" }, "x-kubernetes-map-type": map_type });
        Schema::of_resource(&value!({ "type": "object", "properties": { "selector": selector } })).shape()
    };
    let mut object = Object::shaped("v1", "Widget", shape("granular"));
    object.apply("alice", value!({ "selector": { "a": "1" } })).unwrap();
    object.shape = shape("atomic");
    assert_eq!(conflicts(object.apply("bob", value!({ "selector": { "b": "1" } }))), [".selector"]);
}
