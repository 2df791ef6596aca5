//! Simulated nodes from a file.

use coracle_object::{Value, value};

use super::world::World;
use crate::NodeGroups;

const TWO_GROUPS: &str = "
groups:
  - {name: general, count: 6, zones: [east-a, east-b, east-c]}
  - name: gpu
    count: 2
    zones: [east-a]
    taints: [{key: dedicated, value: ml, effect: NoSchedule}]
    capacity: {cpu: 16, memory: 64Gi, example.com/gpu: 4}
";

fn restart_with(world: &mut World, file: &str) {
    world.config.node_groups = NodeGroups::parse(file.as_bytes()).unwrap();
    world.restart(world.config.node_groups.node_count());
    world.settle();
}

fn of_each_node(world: &World, read: impl Fn(&Value) -> &Value) -> Value {
    world.all("Node").iter().map(|node| read(node).clone()).collect()
}

#[test]
fn the_nodes_of_a_group_take_its_zones_in_turn() {
    let mut world = World::new("all", 0);
    restart_with(&mut world, TWO_GROUPS);
    let zones = of_each_node(&world, |node| &node["metadata"]["labels"]["topology.kubernetes.io/zone"]);
    assert_eq!(zones, value!(["east-a", "east-b", "east-c", "east-a", "east-b", "east-c", "east-a", "east-a"]));
    let last = world.all("Node").pop().unwrap();
    assert_eq!((last.name(), last["spec"]["taints"][0]["value"].str()), ("gpu-2", "ml"));
    assert_eq!(
        last["status"]["allocatable"],
        value!({ "cpu": "16", "memory": "64Gi", "example.com/gpu": "4", "pods": "10k", "ephemeral-storage": "4Ti" })
    );
}

#[test]
fn another_file_replaces_what_the_last_one_said_and_keeps_what_users_did() {
    let mut world = World::new("all", 1);
    world.settle();
    let first =
        "groups: [{name: a, labels: {old: x}, taints: [{key: old, effect: NoSchedule}], capacity: {x.io/y: 1}}]";
    restart_with(&mut world, first);
    let node = world.all("Node").remove(0);
    world.patch(&node, value!({ "metadata": { "labels": { "own": "x", "old": "edited" } } }));
    restart_with(&mut world, first);
    assert_eq!(world.read(&node).meta().label("old"), Some("edited"));

    restart_with(&mut world, "groups: [{name: b}, {name: a, labels: {kubernetes.io/arch: arm64}, capacity: {cpu: 2}}]");
    assert_eq!(world.names("Node"), ["a-1", "b-1"]);
    let node = world.read(&node);
    let labels = ["old", "own", "beta.kubernetes.io/arch"].map(|key| node.meta().label(key));
    assert_eq!(labels, [None, Some("x"), Some("arm64")]);
    assert!(node["spec"]["taints"].is_zero() && node["status"]["capacity"]["x.io/y"].is_null());
    assert_eq!(node["status"]["allocatable"]["cpu"], "2");
    let addresses = of_each_node(&world, |node| &node["status"]["addresses"][0]["address"]);
    assert_ne!(addresses[0], addresses[1]);
}

#[test]
fn a_mistake_is_reported_with_its_place() {
    for (file, start) in [
        ("", "groups is missing"),
        ("- name: a", "the file must be a map of groups"),
        ("groups:\n  - name: a\n count: 1", "line 3: "),
        ("groups: []\n---\ngroups: []", "line 3: a second document"),
        ("groups: [{name: a}, {name: b, size: 1}]", "groups[1] has the unknown field \"size\"; use name, count"),
        ("groups: [{name: a}, {name: a}]", "groups[1].name is that of an earlier group"),
        ("groups: [{count: 1}]", "groups[0].name is missing"),
        ("groups: [{name: Big}]", "groups[0].name cannot be \"Big\""),
        ("groups: [{name: a, count: -1}]", "groups[0].count must be a whole number"),
        ("groups: [{name: a, count: 1000000}]", "groups[0].count makes more than"),
        ("groups: [{name: a, zones: east}]", "groups[0].zones must be a list"),
        ("groups: [{name: a, labels: {spot: yes}}]", "groups[0].labels.spot reads as true"),
        ("groups: [{name: a, taints: [{key: a, effect: Never}]}]", "groups[0].taints[0].effect cannot be \"Never\""),
        ("groups: [{name: a, capacity: {memory: 16GB}}]", "groups[0].capacity.memory is \"16GB\""),
        ("groups: [{name: a, capacity: {cpus: 1}}]", "groups[0].capacity.cpus is none of"),
        ("groups: [{name: a, capacity: {pods: 1.5}}]", "groups[0].capacity.pods must be a whole number"),
    ] {
        let mistake = NodeGroups::parse(file.as_bytes()).unwrap_err();
        assert!(mistake.starts_with(start), "{file}: {mistake}");
    }
}
