//! Retries, pacing and Events.

use coracle_object::{conditions, value};

use super::samples::workload;
use super::world::World;
use crate::engine::Action;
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
