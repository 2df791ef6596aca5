//! Retries, pacing and Events.

use coracle_object::{Key, conditions, value};

use super::samples::{Served, object, workload};
use super::world::World;
use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use coracle_object::resources::PODS;

#[test]
fn a_refused_creation_is_reported_tried_less_and_less_often_and_then_forgotten() {
    let mut world = World::new("replica-sets", 0);
    world.server.refuses = |action| action.resource == PODS;
    let set = world.create(workload("ReplicaSet", "web", "web", value!({ "replicas": 100 })));
    world.advance(60);
    assert_eq!(conditions::find(&world.read(&set)["status"], "ReplicaFailure")["reason"], "FailedCreate");
    let [event] = &world.all("Event")[..] else { panic!("repeats should be counted in one Event") };
    assert!((10..20).contains(&event["count"].int()), "{}", event.value);

    world.server.refuses = |_| false;
    world.advance(30);
    assert_eq!(
        world.read(&set)["status"],
        value!({ "replicas": 100, "fullyLabeledReplicas": 100, "observedGeneration": 1 })
    );
}

#[test]
fn similar_events_are_combined_and_a_flood_is_cut_off() {
    let mut world = World::new("replica-sets", 0);
    world.create(workload("ReplicaSet", "web", "web", value!({ "replicas": 60 })));
    world.settle();
    let events = world.all("Event");
    assert_eq!((events.len(), events.iter().map(|event| event["count"].int()).sum::<i64>()), (10, 25));
    assert!(events[9]["message"].str().starts_with("(combined from similar events): Created pod: web-"));

    world.advance(3601);
    assert_eq!((world.all("Event").len(), world.engine.next_wake()), (0, None));
}

#[test]
fn a_burst_of_creations_stops_when_its_owner_is_deleted() {
    let mut world = World::new("replica-sets", 0);
    let set = world.create(workload("ReplicaSet", "web", "web", value!({ "replicas": i32::MAX })));
    world.deliver_changes(1);
    (0..3).for_each(|_| world.serve());
    world.act(Action::delete(&set));
    world.settle();
    assert_eq!(world.all("Pod").len(), 1 + 2 + 4);
}

#[test]
fn a_large_owner_is_planned_once_for_many_changes() {
    let mut world = World::new("replica-sets", 0);
    let set = world.create(workload("ReplicaSet", "web", "web", value!({ "replicas": 1500 })));
    world.advance(1);
    let before = world.server.revision;
    for pod in &world.all("Pod")[..100] {
        world.patch(pod, value!({ "status": { "conditions": [{ "type": "Ready", "status": "True" }] } }));
        world.settle();
    }
    world.advance(1);
    assert_eq!(world.read(&set)["status"]["readyReplicas"].int(), 100);
    assert_eq!(world.server.revision - before, 100 + 2);
}

#[test]
fn a_burst_of_creations_stops_when_its_owner_is_scaled_back() {
    for (kind, field) in [("Deployment", "replicas"), ("StatefulSet", "replicas"), ("Job", "parallelism")] {
        let mut world = World::new("deployments,replica-sets,stateful-sets,jobs", 0);
        let spec = value!({ (field): 1_000_000, "podManagementPolicy": "Parallel", "completions": 1_000_000 });
        let owner = world.create(workload(kind, "web", "web", spec));
        let step = |world: &mut World| {
            world.deliver_changes(usize::MAX);
            world.serve();
            world.now = coracle_object::time::add_seconds(world.now, 1);
            world.all("Pod").len()
        };
        let before = std::iter::repeat_with(|| step(&mut world)).find(|&pods| pods > 2100).unwrap();
        world.patch(&owner, value!({ "spec": { (field): 3 } }));
        let most = (0..12).map(|_| step(&mut world)).max().unwrap();
        assert!(most <= before + 512, "{kind}: {before} Pods became {most}");
    }
}

#[test]
fn pods_that_are_evicted_at_once_are_replaced_ever_more_slowly_until_the_taint_goes() {
    for kind in ["Deployment", "StatefulSet", "ReplicationController"] {
        let mut world = World::new("all", 1);
        world.settle();
        let node = world.all("Node").remove(0);
        world.patch(&node, value!({ "spec": { "taints": [{ "key": "closed", "effect": "NoExecute" }] } }));
        let spec = value!({ "replicas": 2, "template": { "spec": { "nodeName": node.name() } } });
        let owner = world.create(workload(kind, "web", "web", spec));
        world.advance(30);
        let before = world.server.revision;
        world.advance(60);
        assert!(world.server.revision - before < 300, "{kind}: {} writes", world.server.revision - before);

        world.patch(&node, value!({ "spec": { "taints": [] } }));
        world.advance(10);
        assert_eq!(world.read(&owner)["status"]["readyReplicas"].int(), 2, "{kind}");
    }
}

struct Broken;

impl Controller for Broken {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        assert_ne!(change.item.name(), "observe");
        queue.add(&change.item.key);
    }

    fn plan(&mut self, key: &Key, _: &Context, _: &mut Plan) {
        assert_ne!(key.name(), "plan");
    }
}

#[test]
fn a_controller_that_panics_is_reported_and_the_others_go_on() {
    static BROKEN: Spec = Spec::new("broken", "broken", |_| Box::new(Broken));
    for name in ["observe", "plan"] {
        let mut world = World::new("replica-sets", 0);
        world.engine.add(&BROKEN, &world.config, &Served, world.now);
        world.create(object("ConfigMap", name, value!({})));
        world.create(workload("ReplicaSet", "web", "web", value!({ "replicas": 2 })));
        world.settle();
        let failure = world.config.steering.failure().unwrap();
        assert!(failure.starts_with("the controller broken has stopped") && failure.contains(name), "{failure}");
        assert_eq!(world.all("Pod").len(), 2);
    }
}
