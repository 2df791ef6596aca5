//! A create that a webhook holds while its namespace or its definition is deleted stores nothing.

use std::sync::{Mutex, mpsc};

use coracle::{Builder, Cluster};
use coracle_object::{Value, value};
use coracle_parity::Reply;

use crate::definitions::{WIDGETS, widgets};
use crate::server::Server;
use crate::{Lab, allow, hook, rule, shared};

const NAMESPACES: &str = "/api/v1/namespaces";
const TEAM: &str = "/api/v1/namespaces/team";

fn with_namespace_controller(builder: Builder) -> Lab {
    let (client, _cluster, _runtime) = shared::start(builder.nodes(0).controllers("namespaces"));
    Lab { client, _cluster, _runtime }
}

/// Holds the first review of `write`, which goes to `writer`, until `meanwhile` is done.
fn held(writer: &Lab, phase: &str, write: impl FnOnce() -> Reply + Send, meanwhile: impl FnOnce()) -> Reply {
    let ((arrived, arrivals), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    let server = Server::start(move |_, _| {
        let _ = arrived.send(());
        let _ = released.lock().unwrap().recv();
        allow()
    });
    let mut rules = value!([rule("*", "*", "configmaps"), rule("*", "*", "endpoints"), rule("*", "*", "widgets")]);
    rules.edit_items(|rule| rule.set("operations", value!(["CREATE", "UPDATE"])));
    writer.configure(phase, [hook("a", server.at("hold"), value!({ "rules": rules, "timeoutSeconds": 30 }))]);
    let reply = std::thread::scope(|scope| {
        let writing = scope.spawn(write);
        arrivals.recv().unwrap();
        meanwhile();
        drop(release);
        writing.join().unwrap()
    });
    writer.configure(phase, []);
    reply
}

fn make_team(lab: &Lab) {
    assert_eq!(lab.send("POST", NAMESPACES, value!({ "metadata": { "name": "team" } })).code, 201);
}

fn remove(lab: &Lab, path: &str) {
    lab.send("DELETE", path, value!({}));
    lab.wait_for(path, 404);
}

fn write(lab: &Lab, way: &str) -> Reply {
    let object = |kind: &str| value!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": "late" } });
    match way {
        "post" => lab.send("POST", &format!("{TEAM}/configmaps"), object("ConfigMap")),
        "put" => lab.send("PUT", &format!("{TEAM}/endpoints/late"), object("Endpoints")),
        _ => lab.patch("apply-patch+yaml", &format!("{TEAM}/configmaps/late?fieldManager=a"), object("ConfigMap")),
    }
}

/// The two may be different servers of one cluster.
fn nothing_outlives_its_container(writer: &Lab, deleter: &Lab) {
    let assert_empty = |path: &str| assert_eq!(deleter.client.get(path).unwrap().body["items"], value!([]), "{path}");
    // A server that has seen only part of a change refuses too, but for another reason. A read brings it up to date.
    let replace = || {
        remove(deleter, TEAM);
        make_team(deleter);
        writer.wait_for(TEAM, 200);
    };
    make_team(deleter);
    for (way, phase) in [("post", "mutating"), ("put", "validating"), ("apply", "mutating")] {
        let remove_everywhere = || {
            remove(deleter, TEAM);
            writer.wait_for(TEAM, 404);
        };
        assert_eq!(held(writer, phase, || write(writer, way), remove_everywhere).code, 404, "{way}");
        make_team(deleter);
        let refusal = held(writer, phase, || write(writer, way), replace).body;
        assert_eq!(refusal["details"]["causes"][0]["reason"], "NamespaceTerminating", "{way}: {refusal}");
        assert_empty(&format!("{TEAM}/configmaps"));
        assert_empty(&format!("{TEAM}/endpoints"));
    }

    let label = || drop(deleter.patch("merge-patch+json", TEAM, value!({ "metadata": { "labels": { "a": "1" } } })));
    assert_eq!(held(writer, "validating", || write(writer, "post"), label).code, 201, "another change is harmless");

    // An apply that began as an update must not end as a create in the next namespace of that name.
    let changed =
        value!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "late" }, "data": { "a": "1" } });
    let apply = || writer.patch("apply-patch+yaml", &format!("{TEAM}/configmaps/late?fieldManager=a"), changed);
    assert_eq!(held(writer, "validating", apply, replace).code, 403);
    assert_empty(&format!("{TEAM}/configmaps"));

    deleter.define_widgets(Value::Null);
    let redefine = || {
        remove(deleter, WIDGETS);
        deleter.define_widgets(Value::Null);
        writer.wait_for(WIDGETS, 200);
    };
    assert_eq!(held(writer, "validating", || writer.create_widget("v1", "late", value!({})), redefine).code, 403);
    assert_empty(&widgets("v1"));
}

#[test]
fn in_memory() {
    let lab = with_namespace_controller(Cluster::builder());
    nothing_outlives_its_container(&lab, &lab);
}

#[test]
fn on_disk() {
    let folder = tempfile::tempdir().unwrap();
    let lab = with_namespace_controller(Cluster::builder().data_dir(folder.path()));
    nothing_outlives_its_container(&lab, &lab);
}

#[cfg(feature = "etcd")]
#[test]
#[ignore = "needs etcd"]
fn on_etcd_with_two_servers() {
    let (folder, url) = (tempfile::tempdir().unwrap(), std::env::var("CORACLE_ETCD").unwrap());
    let server = || {
        let builder = Cluster::builder().etcd([&url]).etcd_prefix(folder.path().to_string_lossy());
        with_namespace_controller(builder.pki_dir(folder.path()))
    };
    nothing_outlives_its_container(&server(), &server());
}
