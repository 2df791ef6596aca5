//! Real nodes: heartbeats, taints, eviction and Pod ranges.

use coracle_object::{Value, conditions, value};

use super::samples::{object, pod};
use super::world::World;
use crate::cluster::Item;
use crate::engine::Action;
use crate::pod::Pod;

const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

fn ready() -> Value {
    value!({ "status": { "conditions": [{ "type": "Ready", "status": "True" }] } })
}

fn join(world: &mut World, count: usize) -> Vec<Item> {
    (0..count).map(|number| world.create(object("Node", &format!("real-{number}"), ready()))).collect()
}

fn readiness<'a>(world: &'a World, node: &Item) -> &'a Value {
    conditions::find(&world.read(node)["status"], "Ready")
}

fn being_emptied(world: &World) -> usize {
    let is_emptied = |node: &&Item| node["spec"]["taints"].items().iter().any(|taint| taint["effect"] == "NoExecute");
    world.all("Node").iter().filter(is_emptied).count()
}

fn ranges(world: &World) -> Vec<String> {
    world.all("Node").iter().map(|node| node["spec"]["podCIDR"].str().into()).collect()
}

#[test]
fn a_node_that_stops_renewing_its_lease_loses_its_pods() {
    let mut world = World::new("node-lifecycle,taint-eviction", 1);
    let node = join(&mut world, 1).remove(0);
    let lease = world.create(object("Lease", "real-0", value!({ "metadata": { "namespace": "kube-node-lease" } })));
    let tolerations = value!([{ "key": UNREACHABLE, "operator": "Exists", "tolerationSeconds": 300 }]);
    let pod = world.create(pod("web", "web", value!({ "spec": { "nodeName": "real-0", "tolerations": tolerations } })));
    world.patch(&pod, ready());
    for _ in 0..3 {
        world.advance(40);
        world.patch(&lease, value!({ "spec": { "renewTime": world.now } }));
    }
    world.advance(49);
    assert_eq!(readiness(&world, &node)["status"], "True");
    world.advance(1);
    assert_eq!(readiness(&world, &node)["reason"], "NodeStatusUnknown");
    let effects: Value = world.read(&node)["spec"]["taints"].items().iter().map(|taint| &taint["effect"]).collect();
    assert_eq!(effects, value!(["NoSchedule", "NoExecute"]));
    world.advance(299);
    assert!(!Pod(world.read(&pod)).is_ready() && !world.read(&pod).is_terminating());
    world.advance(1);
    assert!(world.read(&pod).is_terminating());

    world.patch(&node, ready());
    world.settle();
    assert!(world.all("Node").iter().all(|node| node["spec"]["taints"].is_zero()));
}

#[test]
fn a_restart_gives_every_node_a_fresh_grace_period() {
    let mut world = World::new("node-lifecycle", 0);
    let (known, mute) = (join(&mut world, 1).remove(0), world.create(object("Node", "mute", value!({}))));
    world.advance(49);
    world.restart(0);
    world.advance(49);
    assert_eq!(readiness(&world, &known)["status"], "True");
    world.advance(10);
    assert!(readiness(&world, &mute).is_null());
    world.advance(1);
    assert_eq!(readiness(&world, &mute)["reason"], "NodeStatusNeverUpdated");
}

#[test]
fn nothing_is_evicted_while_every_node_is_silent() {
    let mut world = World::new("node-lifecycle", 0);
    let nodes = join(&mut world, 3);
    world.advance(600);
    assert_eq!(being_emptied(&world), 0);
    world.patch(&nodes[0], ready());
    let after = [0, 9, 1, 40].map(|seconds| {
        world.advance(seconds);
        being_emptied(&world)
    });
    assert_eq!(after, [1, 1, 2, 0]);
}

#[test]
fn a_small_zone_is_left_alone_while_most_of_it_is_down() {
    let mut world = World::new("node-lifecycle", 1);
    let nodes = join(&mut world, 3);
    world.advance(600);
    assert_eq!(being_emptied(&world), 0);
    world.act(Action::delete(&nodes[2]));
    world.advance(10);
    assert_eq!(being_emptied(&world), 2);
}

#[test]
fn real_nodes_get_pod_ranges_that_overlap_no_other() {
    let mut world = World::new("node-lifecycle", 1);
    let wide = value!({ "spec": { "podCIDR": "10.244.0.0/23", "podCIDRs": ["10.244.0.0/23"] } });
    let own = world.create(object("Node", "own", wide));
    join(&mut world, 2);
    world.settle();
    assert_eq!(ranges(&world), ["", "10.244.0.0/23", "10.244.2.0/24", "10.244.3.0/24"]);
    world.act(Action::delete(&own));
    world.restart(1);
    world.create(object("Node", "young", ready()));
    world.settle();
    assert_eq!(ranges(&world), ["", "10.244.2.0/24", "10.244.3.0/24", "10.244.4.0/24"]);
}

#[test]
fn a_node_waits_for_a_pod_range_until_one_is_given_up() {
    let mut world = World::new("node-lifecycle", 0);
    let greedy = world.create(object("Node", "greedy", value!({ "spec": { "podCIDRs": ["10.0.0.0/8"] } })));
    join(&mut world, 1);
    world.settle();
    assert_eq!(world.events("CIDRNotAvailable"), ["Node real-0 status is now: CIDRNotAvailable"]);
    world.act(Action::delete(&greedy));
    world.settle();
    assert_eq!(ranges(&world), ["10.244.0.0/24"]);
}

#[test]
fn a_cluster_range_must_have_room_for_a_node_and_a_family_of_its_own() {
    for (text, problem) in [
        ("fd00::/112", "/48 to /64"),
        ("10.1.1.0/25", "/8 to /24"),
        ("10.0.0.0/16,10.1.0.0/16", "one family"),
        ("10.0.0.0/16,", "not an IP"),
    ] {
        assert!(text.parse::<crate::ClusterCidr>().unwrap_err().contains(problem), "{text}");
    }
}

#[test]
fn simulated_nodes_renew_leases_only_for_upstreams_controller_manager() {
    let mut world = World::new("node-lifecycle", 1);
    world.advance(600);
    assert!(world.all("Lease").is_empty() && world.engine.next_wake().is_none());
    world.create(object("Lease", "kube-controller-manager", value!({ "metadata": { "namespace": "kube-system" } })));
    world.advance(30);
    assert_eq!(world.all("Lease")[0]["spec"]["renewTime"].time(), Some(world.now));
}
