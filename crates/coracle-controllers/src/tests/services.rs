//! Endpoints in numbers that the recorded suite cannot hold, and the simulated load balancer.

use std::collections::BTreeSet;

use coracle_object::{Value, value};
use coracle_patch::merge_patch;

use super::samples::{object, workload};
use super::world::World;
use crate::cluster::Item;

fn service(name: &str, spec: Value) -> Value {
    let ports = value!([{ "port": 80, "targetPort": 80, "protocol": "TCP" }]);
    let base =
        value!({ "selector": { "app": name }, "clusterIP": "10.96.0.9", "ipFamilies": ["IPv4"], "ports": ports });
    object("Service", name, value!({ "spec": merge_patch(&base, &spec) }))
}

fn serving(replicas: i64) -> (World, Item) {
    let mut world = World::new("all", 12);
    world.settle();
    let set = world.create(workload("ReplicaSet", "web", "web", value!({ "replicas": replicas })));
    world.advance(10);
    world.create(service("web", value!({})));
    world.advance(10);
    (world, set)
}

fn sizes(world: &World) -> Vec<usize> {
    let mut sizes: Vec<_> = world.all("EndpointSlice").iter().map(|slice| slice["endpoints"].items().len()).collect();
    sizes.sort_unstable();
    sizes
}

#[test]
fn one_more_pod_rewrites_one_slice_and_a_restart_none() {
    let (mut world, set) = serving(250);
    assert_eq!(sizes(&world), [50, 100, 100]);
    let before = world.all("EndpointSlice");
    world.restart(12);
    world.patch(&set, value!({ "spec": { "replicas": 251 } }));
    world.advance(10);
    assert_eq!(sizes(&world), [51, 100, 100]);
    assert_eq!(before.iter().filter(|slice| world.read(slice).revision != slice.revision).count(), 1);

    world.patch(&set, value!({ "spec": { "replicas": 0 } }));
    world.advance(60);
    assert_eq!(sizes(&world), [0]);
}

#[test]
fn endpoints_stop_at_a_thousand_addresses_and_say_so() {
    let (world, _) = serving(1001);
    let endpoints = &world.all("Endpoints")[0];
    assert_eq!(endpoints["subsets"][0]["addresses"].items().len(), 1000);
    assert_eq!(endpoints.meta().annotation("endpoints.kubernetes.io/over-capacity"), Some("truncated"));
    assert_eq!(sizes(&world).iter().sum::<usize>(), 1001);
}

#[test]
fn load_balancers_get_addresses_of_their_own_only_beside_simulated_nodes() {
    let addresses = |nodes| {
        let mut world = World::new("all", nodes);
        for (name, class) in [("a", None), ("b", None), ("c", Some("example.com/other"))] {
            world.create(service(name, value!({ "type": "LoadBalancer", "loadBalancerClass": class })));
            world.settle();
            world.restart(nodes);
        }
        let address = |service: &Item| service.at("status.loadBalancer.ingress")[0]["ip"].as_str().map(str::to_owned);
        Vec::from_iter(world.all("Service").iter().filter_map(address).collect::<BTreeSet<_>>())
    };
    assert_eq!(addresses(1), ["198.18.0.1", "198.18.0.2"]);
    assert!(addresses(0).is_empty());
}
