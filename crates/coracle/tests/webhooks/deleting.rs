//! What a webhook hears of deletes: a client's, a collection's, and those that empty a namespace or a definition.

use coracle::Cluster;
use coracle_object::{Value, value};

use crate::definitions::{WIDGETS, widgets};
use crate::server::Server;
use crate::{CONFIG_MAPS, Lab, allow, hook, patching, rule, shared};

const PODS: &str = "/api/v1/namespaces/default/pods";

/// Refuses the deletion of anything named `guarded`.
fn guard(lab: &Lab, group: &str, resource: &str) -> Server {
    let server = Server::start(|_, request| match request["oldObject"].meta().name() {
        "guarded" => value!({ "allowed": false }),
        _ => allow(),
    });
    let mut rule = rule(group, "*", resource);
    rule.set("operations", value!(["DELETE"]));
    lab.configure("validating", [hook("a", server.at("guard"), value!({ "rules": [rule] }))]);
    server
}

/// For each call, these parts of its request.
fn heard(server: &Server, paths: &[&str]) -> Value {
    let parts = |request: &Value| paths.iter().map(|path| request.at(path)).collect::<Value>();
    server.heard().iter().map(|heard| parts(&heard.review["request"])).collect()
}

#[test]
fn the_items_of_a_collection_have_no_name_and_a_refusal_spares_the_rest() {
    let lab = Lab::new();
    let server = guard(&lab, "", "configmaps");
    for name in ["first", "guarded", "last"] {
        lab.send("POST", CONFIG_MAPS, value!({ "metadata": { "name": name } }));
    }
    assert_eq!(lab.send("DELETE", CONFIG_MAPS, value!({})).code, 400);
    assert_eq!(heard(&server, &["name", "oldObject.metadata.name"]), value!([[null, "first"], [null, "guarded"]]));
    assert_eq!(lab.client.get(&format!("{CONFIG_MAPS}/last")).unwrap().code, 200);
}

#[test]
fn a_pods_delete_shows_its_grace_period_and_is_judged_for_each_write_that_it_makes() {
    let lab = Lab::new();
    let server = guard(&lab, "", "pods");
    lab.send("POST", "/api/v1/namespaces/default/serviceaccounts", value!({ "metadata": { "name": "default" } }));
    let spec = value!({ "nodeName": "absent", "containers": [{ "name": "main", "image": "web" }] });
    assert_eq!(lab.send("POST", PODS, value!({ "metadata": { "name": "web" }, "spec": spec })).code, 201);
    let delete = |options: Value| {
        assert_eq!(lab.send("DELETE", &format!("{PODS}/web"), options).code, 200);
        heard(&server, &["options.gracePeriodSeconds", "oldObject.metadata.deletionGracePeriodSeconds"])
    };
    assert_eq!(delete(value!({})), value!([[30, null]]));
    assert_eq!(delete(value!({})), value!([]));
    assert_eq!(delete(value!({ "gracePeriodSeconds": 0 })), value!([[0, 30], [0, 0]]));
}

#[test]
fn a_namespace_is_deleted_by_its_uid_and_emptied_as_by_deleting_collections() {
    let (client, _cluster, _runtime) = shared::start(Cluster::builder().nodes(0).controllers("namespaces"));
    let lab = Lab { client, _cluster, _runtime };
    let server = guard(&lab, "", "*");
    let namespace = lab.send("POST", "/api/v1/namespaces", value!({ "metadata": { "name": "team" } })).body;
    lab.send("POST", "/api/v1/namespaces/team/secrets", value!({ "metadata": { "name": "one" } }));
    lab.send("DELETE", "/api/v1/namespaces/team", value!({}));
    lab.wait_for("/api/v1/namespaces/team", 404);
    assert_eq!(
        heard(&server, &["name", "options.preconditions", "options.propagationPolicy"]),
        value!([["team", { "uid": namespace.meta().uid() }, null], [null, null, "Background"]])
    );
}

#[test]
fn no_webhook_can_keep_the_objects_of_a_deleted_definition() {
    let lab = Lab::new();
    lab.define_widgets(Value::Null);
    let server = guard(&lab, "example.com", "widgets");
    assert_eq!(lab.create_widget("v1", "guarded", value!({})).code, 201);
    lab.send("DELETE", WIDGETS, value!({}));
    lab.wait_for(WIDGETS, 404);
    assert!(server.heard().is_empty());
}

#[test]
fn a_field_that_a_webhook_adds_is_pruned_by_storage_and_so_not_from_an_object_that_goes() {
    let (lab, server) =
        (Lab::new(), Server::start(|_, _| patching(value!([{ "op": "add", "path": "/stray", "value": 1 }]))));
    lab.define_widgets(Value::Null);
    let path = "/spec/versions/0/schema/openAPIV3Schema/x-kubernetes-preserve-unknown-fields";
    assert_eq!(lab.patch("json-patch+json", WIDGETS, value!([{ "op": "remove", "path": path }])).code, 200);
    let mut updates = rule("example.com", "v1", "widgets");
    updates.set("operations", value!(["UPDATE"]));
    lab.configure("mutating", [hook("a", server.at("add"), value!({ "rules": [updates] }))]);
    lab.create_widget("v1", "a", Value::Null);

    let one = format!("{}/a", widgets("v1"));
    let hold = |finalizers: Value| lab.send("PATCH", &one, value!({ "metadata": { "finalizers": finalizers } })).body;
    let held = hold(value!(["example.com/hold"]));
    assert_eq!((held.meta().generation(), held.get("stray")), (2, None));
    lab.send("DELETE", &one, value!({}));
    assert_eq!(hold(value!([]))["stray"].int(), 1);
}
