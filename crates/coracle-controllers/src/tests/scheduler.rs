//! What the recorded scenarios cannot show of the scheduler: its order, its retries, and large clusters.

use std::collections::BTreeMap;

use coracle_object::{Value, conditions, value};
use coracle_patch::merge_patch;

use super::samples::{HOLD, object, pod, workload};
use super::world::World;
use crate::NodeGroups;
use crate::cluster::Item;
use crate::engine::Action;
use crate::pod::Pod;

const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";

fn cluster(groups: &str) -> World {
    let mut world = World::new("scheduler,replica-sets", 0);
    world.config.node_groups = NodeGroups::parse(format!("groups: [{groups}]").as_bytes()).unwrap();
    world.restart(world.config.node_groups.node_count());
    world.settle();
    world
}

fn one_core(name: &str, spec: Value) -> Value {
    let base = value!({ "containers": [{ "name": "main", "resources": { "requests": { "cpu": "1" } } }] });
    pod(name, name, value!({ "spec": merge_patch(&base, &spec) }))
}

fn replicas(world: &mut World, count: i64, spec: Value) {
    world.create(workload("ReplicaSet", "web", "web", value!({ "replicas": count, "template": { "spec": spec } })));
    world.advance(2);
}

fn affinity(kind: &str, app: &str, more: Value) -> Value {
    let term = merge_patch(&value!({ "labelSelector": { "matchLabels": { "app": app } }, "topologyKey": HOST }), &more);
    value!({ "affinity": { (kind): { "requiredDuringSchedulingIgnoredDuringExecution": [term] } } })
}

/// The numbers of Pods in the domains that have any, lowest first.
fn counts(world: &World, key: &str) -> Vec<usize> {
    let domain = |node: Item| (node.name().to_owned(), node["metadata"]["labels"][key].to_str());
    let (domains, mut counts): (BTreeMap<_, _>, BTreeMap<_, usize>) =
        (world.all("Node").into_iter().map(domain).collect(), BTreeMap::new());
    for domain in world.all("Pod").iter().filter_map(|pod| domains.get(Pod(pod).node())) {
        *counts.entry(domain).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_values().collect();
    counts.sort_unstable();
    counts
}

fn is_bound(world: &World, pod: &Item) -> bool {
    Pod(world.read(pod)).is_bound()
}

#[test]
fn a_backlog_is_served_by_priority_and_not_by_arrival() {
    let mut world = cluster("{name: a, capacity: {cpu: 1}}");
    let asking = |name, priority| one_core(name, value!({ "priority": priority, "preemptionPolicy": "Never" }));
    let pods = [asking("a", 1), asking("b", 9), asking("c", 5)].map(|pod| world.create(pod));
    world.settle();
    assert_eq!(pods.each_ref().map(|pod| is_bound(&world, pod)), [false, true, false]);
}

#[test]
fn waiting_replicas_take_freed_room_in_order_and_all_hear_of_a_new_node() {
    let mut world = cluster("{name: a, capacity: {cpu: 3}}");
    let pods: Vec<_> = (0..40).map(|number| world.create(one_core(&format!("p{number}"), value!({})))).collect();
    world.advance(2);
    pods[..2].iter().for_each(|pod| world.act(Action::force_delete(pod)));
    let before = world.server.revision;
    world.advance(2);
    assert_eq!(pods[2..6].iter().map(|pod| is_bound(&world, pod)).collect::<Vec<_>>(), [true, true, true, false]);
    assert!(pods[5..].iter().all(|pod| world.read(pod).revision < before));

    world.create(object("Node", "empty", value!({})));
    world.advance(2);
    let message = |pod| conditions::find(&world.read(pod)["status"], "PodScheduled")["message"].str();
    assert!(pods[5..].iter().all(|pod| message(pod).starts_with("0/2 nodes")));
}

#[test]
fn a_line_moves_on_when_its_first_is_deleted_together_with_the_tenant() {
    let mut world = cluster("{name: a, capacity: {cpu: 1}}");
    let [tenant, first, second] = ["a", "b", "c"].map(|name| world.create(one_core(name, value!({}))));
    world.settle();
    [tenant, first].iter().for_each(|pod| world.act(Action::force_delete(pod)));
    world.settle();
    assert!(is_bound(&world, &second));
}

#[test]
fn labels_on_a_pod_a_node_or_a_namespace_can_each_make_room() {
    let mut world = cluster("{name: a}");
    let (node, namespace) = (world.all("Node").remove(0), world.create(object("Namespace", "test", value!({}))));
    let db = world.create(pod("db", "db", value!({})));
    let in_team = value!({ "namespaceSelector": { "matchLabels": { "team": "red" } } });
    let waiting = [
        (affinity("podAffinity", "db", in_team), &namespace, value!({ "team": "red" })),
        (affinity("podAffinity", "db", value!({ "topologyKey": "rack" })), &node, value!({ "rack": "1" })),
        (affinity("podAntiAffinity", "db", value!({})), &db, value!({ "app": "other" })),
    ];
    for (number, (spec, obstacle, labels)) in waiting.into_iter().enumerate() {
        let pod = world.create(one_core(&format!("p{number}"), spec));
        world.settle();
        assert!(!is_bound(&world, &pod), "{number}");
        world.patch(obstacle, value!({ "metadata": { "labels": labels } }));
        world.settle();
        assert!(is_bound(&world, &pod), "{number}");
    }
}

#[test]
fn a_nomination_outlasts_a_restart() {
    let mut world = cluster("{name: a, capacity: {cpu: 1}}");
    let victim = world.create(one_core("victim", value!({})));
    world.patch(&victim, value!({ "metadata": { "finalizers": [HOLD] } }));
    world.settle();
    let urgent = world.create(one_core("urgent", value!({ "priority": 9 })));
    world.settle();
    world.restart(1);
    let rival = world.create(one_core("rival", value!({ "priority": 9 })));
    world.settle();
    world.patch(&victim, value!({ "metadata": { "finalizers": null } }));
    world.settle();
    assert_eq!([is_bound(&world, &urgent), is_bound(&world, &rival)], [true, false]);
}

#[test]
fn a_refused_binding_is_reported_and_tried_again() {
    let mut world = cluster("{name: a, capacity: {cpu: 1}}");
    world.server.refuses = |action| action.subresource == "binding";
    let pod = world.create(one_core("web", value!({})));
    world.advance(1);
    assert_eq!(conditions::find(&world.read(&pod)["status"], "PodScheduled")["reason"], "SchedulerError");
    world.server.refuses = |_| false;
    world.advance(2);
    assert!(is_bound(&world, &pod));
}

#[test]
fn replicas_fill_a_large_cluster_evenly_although_few_nodes_are_compared() {
    let mut world = cluster("{name: a, count: 75, zones: [east]}, {name: b, count: 75, zones: [west]}");
    replicas(&mut world, 300, value!({}));
    let by_host = counts(&world, HOST);
    assert!(by_host.len() == 150 && by_host[149] <= 3, "{by_host:?}");
    assert!(counts(&world, ZONE)[0] >= 145);
}

#[test]
fn hard_rules_hold_for_replicas_that_are_scheduled_before_any_binding_is_seen() {
    let mut world = cluster("{name: a, count: 100, zones: [east, west]}, {name: b, count: 20, zones: [north]}");
    let mut spec = affinity("podAntiAffinity", "web", value!({}));
    let selector = value!({ "matchLabels": { "app": "web" } });
    let spread =
        value!({ "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector });
    spec.set("topologySpreadConstraints", value!([spread]));
    replicas(&mut world, 70, spec);
    assert_eq!((counts(&world, ZONE), counts(&world, HOST)), (vec![20, 21, 21], vec![1; 62]));
}
