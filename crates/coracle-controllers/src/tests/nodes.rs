//! The scheduler, node taints and the simulated nodes.

use std::collections::BTreeSet;

use coracle_object::{Value, conditions, value};

use super::samples::{HOLD, object, pod, workload};
use super::world::World;
use crate::engine::Action;
use crate::pod::Pod;

fn asking(name: &str, cpu: &str, priority: i64) -> Value {
    let container = value!({ "name": "main", "image": "web:1", "resources": { "requests": { "cpu": cpu } } });
    pod(name, name, value!({ "spec": { "containers": [container], "priority": priority } }))
}

#[test]
fn replicas_are_spread_and_get_addresses_of_their_own() {
    let mut world = World::new("all", 3);
    world.settle();
    world.create(workload("ReplicaSet", "web", "web", value!({ "replicas": 6 })));
    world.settle();
    world.restart(3);
    world.create(workload("ReplicaSet", "other", "other", value!({ "replicas": 3 })));
    world.settle();
    let pods = world.all("Pod");
    assert!(world.names("Node").iter().all(|node| pods.iter().filter(|pod| Pod(pod).node() == node).count() == 3));
    assert_eq!(pods.iter().filter_map(|pod| pod["status"]["podIP"].as_str()).collect::<BTreeSet<_>>().len(), 9);
}

#[test]
fn freed_room_goes_to_the_most_important_waiting_pod() {
    let mut world = World::new("all", 1);
    world.settle();
    let first = world.create(asking("first", "200", 9));
    let (humble, urgent) = (world.create(asking("humble", "200", 0)), world.create(asking("urgent", "200", 9)));
    world.settle();
    assert_eq!(
        conditions::find(&world.read(&urgent)["status"], "PodScheduled")["message"],
        "0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate, \
         preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod."
    );
    world.act(Action::delete(&first));
    world.advance(1);
    assert_eq!([&urgent, &humble].map(|pod| Pod(world.read(pod)).is_bound()), [true, false]);
}

#[test]
fn gated_pods_and_those_of_other_schedulers_are_left_alone() {
    let mut world = World::new("all", 1);
    let gated = world.create(pod("gated", "web", value!({ "spec": { "schedulingGates": [{ "name": "wait" }] } })));
    let foreign = world.create(pod("foreign", "web", value!({ "spec": { "schedulerName": "other" } })));
    world.advance(1);
    assert_eq!([&gated, &foreign].map(|pod| world.read(pod).revision), [gated.revision, foreign.revision]);
    world.patch(&gated, value!({ "spec": { "schedulingGates": null } }));
    world.settle();
    assert!(Pod(world.read(&gated)).is_ready());
}

#[test]
fn taints_follow_conditions_and_leave_others_in_place() {
    let mut world = World::new("node-lifecycle", 1);
    let node = world.create(object(
        "Node",
        "real",
        value!({ "spec": { "taints": [{ "key": "own", "effect": "NoSchedule" }] } }),
    ));
    let mut keys_when = |ready: &str| {
        world.patch(&node, value!({ "status": { "conditions": [{ "type": "Ready", "status": ready }] } }));
        world.settle();
        world.read(&node)["spec"]["taints"].items().iter().map(|taint| &taint["key"]).collect::<Value>()
    };
    assert_eq!(keys_when("False"), value!(["own", "node.kubernetes.io/not-ready", "node.kubernetes.io/not-ready"]));
    assert_eq!(keys_when("True"), value!(["own"]));
}

#[test]
fn a_restart_with_fewer_nodes_removes_only_the_simulated_surplus() {
    let mut world = World::new("all", 3);
    world.create(object("Node", "coracle-9", value!({})));
    let visitor = world.create(pod("visitor", "other", value!({ "spec": { "nodeName": "coracle-9" } })));
    world.settle();
    world.create(workload("ReplicaSet", "web", "web", value!({ "replicas": 3 })));
    world.settle();
    world.restart(1);
    world.advance(1);
    assert_eq!(world.names("Node"), ["coracle-1", "coracle-9"]);
    assert_eq!(world.all("Pod").iter().filter(|pod| Pod(pod).node() == "coracle-1" && Pod(pod).is_ready()).count(), 3);
    assert_eq!(world.read(&visitor).revision, visitor.revision);
}

#[test]
fn a_simulated_pod_follows_its_gates_its_image_and_its_deletion() {
    let mut world = World::new("all", 1);
    let spec = value!({ "readinessGates": [{ "conditionType": "routed" }], "initContainers": [{ "name": "setup", "image": "setup:1" }] });
    let pod = world.create(pod("web", "web", value!({ "metadata": { "finalizers": [HOLD] }, "spec": spec })));
    world.advance(1);
    let mut status = world.read(&pod)["status"].clone();
    assert_eq!(status["initContainerStatuses"][0]["state"]["terminated"]["reason"], "Completed");
    assert_eq!(conditions::find(&status, "Ready")["reason"], "ReadinessGatesNotReady");

    conditions::set(&mut status, conditions::new("routed", true, "", ""), world.now);
    world.patch(&pod, value!({ "status": status, "spec": { "containers": [{ "name": "main", "image": "web:2" }] } }));
    world.settle();
    assert!(Pod(world.read(&pod)).is_ready());
    assert_eq!(world.read(&pod)["status"]["containerStatuses"][0]["restartCount"].int(), 1);

    world.act(Action::delete(&pod));
    world.settle();
    assert_eq!((Pod(world.read(&pod)).phase(), world.read(&pod).meta().deletion_grace_seconds()), ("Failed", Some(0)));
    assert_eq!(
        world.events("Killing"),
        ["Container main definition changed, will be restarted", "Stopping container main"]
    );
}

#[test]
fn a_pod_is_evicted_when_its_toleration_runs_out_unless_the_taint_goes_first() {
    let mut world = World::new("taint-eviction", 0);
    let node = world.create(object("Node", "far", value!({})));
    let tolerating = |name, seconds: Option<i64>| {
        pod(
            name,
            "web",
            value!({ "spec": { "nodeName": "far", "tolerations": [{ "operator": "Exists", "tolerationSeconds": seconds }] } }),
        )
    };
    let pods = [tolerating("brief", Some(30)), tolerating("lasting", None)].map(|pod| world.create(pod));
    let mut evicted_after = |effect: &str, seconds| {
        world.patch(&node, value!({ "spec": { "taints": [{ "key": "trouble", "effect": effect }] } }));
        world.advance(seconds);
        pods.each_ref().map(|pod| world.read(pod).is_terminating())
    };
    assert_eq!(evicted_after("NoExecute", 29), [false, false]);
    assert_eq!(evicted_after("NoSchedule", 60), [false, false]);
    assert_eq!(evicted_after("NoExecute", 29), [false, false]);
    assert_eq!(evicted_after("NoExecute", 1), [true, false]);
}
