use coracle_object::{Value, value};
use coracle_patch::{owners_from_scale, owners_to_scale};

use crate::object::{Object, conflicts};

fn ports(ports: Value) -> Value {
    value!({ "spec": { "ports": ports } })
}

#[test]
fn a_shared_field_stays_until_its_last_owner_lets_go() {
    let mut object = Object::of("v1", "ConfigMap");
    object.apply("alice", value!({ "data": { "shared": "1", "a": "1" } })).unwrap();
    object.apply("bob", value!({ "data": { "shared": "1" } })).unwrap();
    assert_eq!(conflicts(object.apply("alice", value!({ "data": { "shared": "2" } }))), [".data.shared"]);
    object.apply("alice", value!({})).unwrap();
    assert_eq!(object.live["data"], value!({ "shared": "1" }));
    object.apply("bob", value!({})).unwrap();
    assert!(object.live["data"].is_null() && object.entries().is_empty());
}

#[test]
fn conflicts_are_listed_by_manager_and_then_by_the_value_of_their_keys() {
    let named = |name: &str| ports(value!([{ "port": 443, "name": name }, { "port": 80, "name": name }]));
    let mut object = Object::of("v1", "Service");
    object.update("zoe", value!({ "spec": { "type": "NodePort" } }));
    object.apply("alice", named("a")).unwrap();
    let mut both = named("b");
    both.set_at("spec.type", "ClusterIP");
    assert_eq!(
        object.apply("bob", both).unwrap_err().message,
        "Apply failed with 3 conflicts: conflicts with \"alice\":\n- .spec.ports[port=80,protocol=\"TCP\"].name\n\
         - .spec.ports[port=443,protocol=\"TCP\"].name\nconflicts with \"zoe\" using v1:\n- .spec.type"
    );
}

#[test]
fn items_that_repeat_a_key_are_owned_as_one_and_replaced_together() {
    let mut object = Object::of("v1", "Service");
    object.update("zoe", ports(value!([{ "port": 53, "name": "a" }, { "port": 53, "name": "b" }])));
    assert_eq!(
        object.owned_by("zoe")["f:spec"]["f:ports"],
        value!({ ".": {}, r#"k:{"port":53,"protocol":"TCP"}"#: {} })
    );
    object.force("alice", ports(value!([{ "port": 53, "name": "c" }])));
    assert_eq!(object.live["spec"]["ports"], value!([{ "port": 53, "name": "c" }]));
}

#[test]
fn an_ignored_path_is_owned_by_nobody() {
    let mut object = Object::of("v1", "Pod");
    object.ignored = &["status"];
    object.apply("alice", value!({ "spec": { "nodeName": "a" }, "status": { "phase": "Running" } })).unwrap();
    object.update("bob", value!({ "status": { "phase": "Failed" } }));
    assert_eq!(object.managers(), ["alice"]);
    assert_eq!(*object.owned_by("alice"), value!({ "f:spec": { "f:nodeName": {} } }));
}

#[test]
fn the_oldest_updaters_beyond_ten_are_folded_into_one() {
    let mut object = Object::of("v1", "ConfigMap");
    for name in "abcdefghijkl".split("").filter(|name| !name.is_empty()) {
        object.update(name, value!({ "data": { (name): "1" } }));
    }
    assert_eq!(object.managers().join(" "), "ancient-changes d e f g h i j k l");
    assert_eq!(object.owned_by("ancient-changes")["f:data"], value!({ ".": {}, "f:a": {}, "f:b": {}, "f:c": {} }));
}

#[test]
fn an_untracked_object_gets_a_stand_in_owner_at_its_first_apply() {
    let mut object = Object::of("v1", "ConfigMap");
    object.update("zoe", value!({ "data": { "a": "1" } }));
    object.update("zoe", value!({ "metadata": { "managedFields": [{}] } }));
    object.update("zoe", value!({ "data": { "b": "1" } }));
    assert!(object.entries().is_empty());
    object.apply("alice", value!({ "data": { "c": "1" } })).unwrap();
    assert_eq!(object.managers(), ["alice", "before-first-apply"]);
}

#[test]
fn entries_that_a_client_garbled_are_passed_over_and_sound_ones_are_respelled() {
    let mut object = Object::of("v1", "Service");
    object.update("zoe", ports(value!([{ "port": 53, "protocol": "UDP" }])));
    let sent = |key: &str| {
        let fields = value!({ "f:spec": { "f:ports": { (key): { ".": {} } } } });
        let entry = value!({ "manager": "new", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields });
        value!({ "metadata": { "managedFields": [entry] } })
    };
    object.update("zoe", sent("k:{"));
    assert_eq!(object.managers(), ["zoe"]);
    object.update("zoe", sent(r#"k:{"protocol": "UDP", "port": 53}"#));
    assert_eq!(object.owned_by("new")["f:spec"]["f:ports"], value!({ r#"k:{"port":53,"protocol":"UDP"}"#: {} }));
}

#[test]
fn scaling_moves_only_the_replicas_to_the_scaler() {
    let mut parent = Object::of("apps/v1", "Deployment");
    parent.apply("alice", value!({ "spec": { "replicas": 1, "paused": true } })).unwrap();
    let mut scale = Object::of("autoscaling/v1", "Scale");
    scale.live.set_at("spec.replicas", 1);
    owners_to_scale(&parent.live, &mut scale.live, &|_| Some("spec.replicas".into()));
    assert_eq!(conflicts(scale.apply("bob", value!({ "spec": { "replicas": 2 } }))), [".spec.replicas"]);
    scale.update("bob", value!({ "spec": { "replicas": 2 } }));
    owners_from_scale(&scale.live, &mut parent.live, "apps/v1", &|_| Some("spec.replicas".into()));
    assert_eq!(*parent.owned_by("alice"), value!({ "f:spec": { "f:paused": {} } }));
    assert_eq!(*parent.owned_by("bob"), value!({ "f:spec": { "f:replicas": {} } }));
}

#[test]
fn a_write_shares_the_entries_that_it_leaves_alone() {
    let mut object = Object::of("v1", "Pod");
    object.apply("alice", value!({ "spec": { "containers": [{ "name": "a", "image": "a" }] } })).unwrap();
    let before = object.live.clone();
    object.update("kubelet", value!({ "status": { "phase": "Running" } }));
    assert!(object.entries()[0].is_same(&before.at("metadata.managedFields")[0]));
    assert!(object.live["spec"].is_same(&before["spec"]));
}
