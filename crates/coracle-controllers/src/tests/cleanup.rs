//! Namespaces, protected volumes and stranded Pods. The simulation covers the collector.

use coracle_object::{conditions, value};

use super::samples::{HOLD, object, pod};
use super::world::World;
use crate::engine::{Action, Verb};

#[test]
fn a_namespace_loses_its_pods_before_anything_else() {
    let mut world = World::new("all", 0);
    let namespace = world.create(object("Namespace", "test", value!({ "spec": { "finalizers": ["kubernetes"] } })));
    let pod = world.create(pod("held", "web", value!({ "metadata": { "finalizers": [HOLD] } })));
    world.settle();
    world.act(Action::delete(&namespace));
    world.advance(1);
    assert!(world.read(&pod).is_terminating());
    assert_eq!(world.names("ConfigMap"), ["kube-root-ca.crt"]);

    world.act(Action::remove_finalizer(&pod, HOLD));
    world.settle();
    assert_eq!(world.server.objects.len(), 0);
}

#[test]
fn a_namespace_names_the_refusal_that_keeps_it() {
    let mut world = World::new("ownership", 0);
    let namespace = world.create(object("Namespace", "test", value!({ "spec": { "finalizers": ["kubernetes"] } })));
    world.create(object("Secret", "guarded", value!({})));
    world.act(Action::delete(&namespace));
    world.server.refuses = |action| matches!(action.verb, Verb::Delete { .. });
    world.advance(5);
    let failure = conditions::find(&world.read(&namespace)["status"], "NamespaceDeletionContentFailure");
    assert_eq!(
        failure["message"],
        "Failed to delete all resource types, 1 remaining: secrets \"guarded\" is forbidden: not today"
    );

    world.server.refuses = |_| false;
    world.advance(30);
    assert!(!world.exists(&namespace));
}

#[test]
fn a_claim_is_held_only_by_a_pod_that_has_a_node() {
    let mut world = World::new("ownership", 0);
    let claim = world.create(object("PersistentVolumeClaim", "data", value!({})));
    let volumes = value!([{ "name": "data", "persistentVolumeClaim": { "claimName": "data" } }]);
    world.create(pod("unscheduled", "web", value!({ "spec": { "volumes": &volumes } })));
    let bound = world.create(pod("bound", "web", value!({ "spec": { "volumes": volumes, "nodeName": "far" } })));
    world.settle();
    world.act(Action::delete(&claim));
    world.act(Action::delete(&bound));
    world.settle();
    assert!(world.exists(&claim));
    world.act(Action::force_delete(&bound));
    world.settle();
    assert!(!world.exists(&claim));
}

#[test]
fn a_pod_is_given_up_once_its_node_has_stayed_away() {
    let mut world = World::new("pod-collector", 0);
    let on =
        |node: &str| pod(node, "web", value!({ "metadata": { "finalizers": [HOLD] }, "spec": { "nodeName": node } }));
    let (stranded, spared) = (world.create(on("never")), world.create(on("late")));
    world.advance(39);
    assert!(!world.read(&stranded).is_terminating());
    world.create(object("Node", "late", value!({})));
    world.advance(1);
    let stranded = world.read(&stranded);
    assert!(stranded.is_terminating() && stranded["status"]["phase"] == "Failed");
    assert!(conditions::is_true(&stranded["status"], "DisruptionTarget"));
    assert!(!world.read(&spared).is_terminating());
}

#[test]
fn a_forced_delete_that_only_got_as_far_as_its_mark_is_finished() {
    let mut world = World::new("pod-collector", 0);
    world.create(object("Node", "far", value!({})));
    let mark = value!({ "deletionTimestamp": "1970-01-01T00:00:00Z", "deletionGracePeriodSeconds": 0 });
    let marked = world.create(pod("marked", "web", value!({ "metadata": mark, "spec": { "nodeName": "far" } })));
    world.advance(2);
    assert!(world.read(&marked).is_terminating());
    world.advance(1);
    assert!(!world.exists(&marked));
}
