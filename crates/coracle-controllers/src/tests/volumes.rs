//! Volumes where upstream would need nodes or a provisioner, and many claims at once.

use coracle_object::{Value, value};
use coracle_patch::merge_patch;

use super::samples::{object, pod};
use super::world::World;
use crate::engine::Action;
use crate::pod::Pod;

fn claim(name: &str, class: Option<&str>) -> Value {
    let resources = value!({ "requests": { "storage": "1Gi" } });
    let spec = value!({ "accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": resources });
    object("PersistentVolumeClaim", name, value!({ "spec": spec, "status": { "phase": "Pending" } }))
}

fn volume(name: &str, spec: Value) -> Value {
    let base =
        value!({ "accessModes": ["ReadWriteOnce"], "storageClassName": "slow", "capacity": { "storage": "1Gi" } });
    object("PersistentVolume", name, value!({ "spec": merge_patch(&base, &spec) }))
}

fn late_class(provisioner: &str) -> Value {
    object("StorageClass", "slow", value!({ "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer" }))
}

fn mounting(name: &str) -> Value {
    pod(
        name,
        name,
        value!({ "spec": { "volumes": [{ "name": "data", "persistentVolumeClaim": { "claimName": name } }] } }),
    )
}

#[test]
fn claims_that_come_together_take_a_volume_each_at_the_first_try() {
    let mut world = World::new("volume-binding", 0);
    (0..50).for_each(|index| _ = world.create(volume(&format!("disk-{index}"), value!({}))));
    world.settle();
    (0..50).for_each(|index| _ = world.create(claim(&format!("data-{index}"), Some("slow"))));
    world.settle();
    assert!(world.all("PersistentVolumeClaim").iter().all(|claim| claim["status"]["phase"] == "Bound"));
    assert!(world.all("PersistentVolume").iter().all(|volume| volume["status"]["phase"] == "Bound"));
}

#[test]
fn the_default_class_makes_grows_and_deletes_a_volume() {
    let mut world = World::new("all", 1);
    let data = world.create(claim("data", None));
    world.advance(1);
    assert_eq!(world.read(&data)["spec"]["storageClassName"], "standard");
    world.patch(&data, value!({ "spec": { "resources": { "requests": { "storage": "2Gi" } } } }));
    world.advance(1);
    assert_eq!(*world.read(&data).at("status.capacity.storage"), "2Gi");
    assert_eq!(*world.all("PersistentVolume")[0].at("spec.capacity.storage"), "2Gi");
    world.act(Action::delete(&data));
    world.advance(1);
    assert!(world.all("PersistentVolume").is_empty());
}

#[test]
fn without_simulated_nodes_there_is_no_default_class() {
    let mut world = World::new("all", 0);
    world.settle();
    assert!(world.all("StorageClass").is_empty());
}

#[test]
fn a_pod_goes_where_its_local_volume_is_and_the_next_finds_none() {
    let mut world = World::new("all", 3);
    world.create(late_class("kubernetes.io/no-provisioner"));
    let on_node = value!({ "key": "kubernetes.io/hostname", "operator": "In", "values": ["coracle-2"] });
    let required = value!({ "nodeSelectorTerms": [{ "matchExpressions": [on_node] }] });
    world.create(volume("disk", value!({ "nodeAffinity": { "required": required } })));
    let [first, _] = ["first", "second"].map(|name| world.create(claim(name, Some("slow"))));
    world.advance(1);
    assert_eq!(world.read(&first)["status"]["phase"], "Pending");

    let [lucky, late] = ["first", "second"].map(|name| {
        let pod = world.create(mounting(name));
        world.advance(1);
        pod
    });
    assert_eq!((Pod(world.read(&lucky)).node(), world.read(&first)["spec"]["volumeName"].str()), ("coracle-2", "disk"));
    let refusal = world.read(&late)["status"]["conditions"][0]["message"].str();
    assert!(refusal.contains("3 node(s) didn't find available persistent volumes to bind"), "{refusal}");
}

#[test]
fn a_pod_waits_for_the_volume_that_is_made_for_its_node() {
    let mut world = World::new("all", 3);
    world.create(late_class("example.com/disk"));
    let (data, web) = (world.create(claim("data", Some("slow"))), world.create(mounting("data")));
    world.advance(1);
    let waiting = world.read(&data).clone();
    assert!(waiting.meta().annotation("volume.kubernetes.io/selected-node").is_some());
    assert_eq!(waiting.meta().annotation("volume.kubernetes.io/storage-provisioner"), Some("example.com/disk"));
    assert!(!Pod(world.read(&web)).is_bound());
    world.create(volume("made", value!({ "claimRef": waiting.reference() })));
    world.advance(1);
    assert!(Pod(world.read(&web)).is_ready());
}

#[test]
fn a_volume_that_a_real_node_may_have_written_to_is_not_passed_on_unemptied() {
    let mut world = World::new("volume-binding", 1);
    let spec = value!({ "persistentVolumeReclaimPolicy": "Recycle", "nfs": { "server": "files", "path": "/a" } });
    let disk = world.create(volume("disk", spec));
    let phase_after_a_claim = |world: &mut World, name: &str| {
        let data = world.create(claim(name, Some("slow")));
        world.settle();
        assert_eq!(world.read(&data)["status"]["phase"], "Bound");
        world.act(Action::delete(&data).at_any_revision());
        world.settle();
        world.read(&disk)["status"]["phase"].to_str()
    };
    assert_eq!(phase_after_a_claim(&mut world, "first"), "Available");
    let node = world.create(object("Node", "real", value!({})));
    assert_eq!(phase_after_a_claim(&mut world, "second"), "Failed");
    world.act(Action::delete(&node).at_any_revision());
    world.restart(1);
    world.settle();
    assert_eq!(world.read(&disk)["status"]["phase"], "Failed");
}
