//! The rules that hold for every workload controller, tested for each.

use coracle_object::{Value, value};
use coracle_ownership::Propagation;

use super::samples::{HOLD, WORKLOADS, object, reference, template, workload};
use super::world::World;
use crate::cluster::Item;
use crate::engine::Action;

/// Runs a test on a settled workload of each kind, and on the Pod or ReplicaSet that it has made.
fn for_each_workload(test: impl Fn(&mut World, &Item, &Item)) {
    for_each_of(&WORKLOADS, &test);
    for_each_of(&["Job"], &test);
}

fn for_each_of(kinds: &[&str], test: impl Fn(&mut World, &Item, &Item)) {
    for &kind in kinds {
        println!("{kind}");
        // On a node, a Job's Pod would finish.
        let mut world = World::new("all", (kind != "Job").into());
        let owner = world.create(workload(kind, "web", "web", value!({})));
        world.settle();
        let [dependent] = &dependents(&world, &owner)[..] else { panic!("{kind} should have one dependent") };
        test(&mut world, &owner, dependent);
    }
}

fn dependents(world: &World, owner: &Item) -> Vec<Item> {
    world.controlled_by(owner).into_iter().filter(|item| item["kind"] != "ControllerRevision").collect()
}

fn controller(world: &World, item: &Item) -> Option<String> {
    world.read(item).meta().controller().map(|controller| controller.uid().into())
}

fn hold_and_delete(world: &mut World, owner: &Item) {
    world.act(Action::add_finalizer(owner, HOLD));
    world.act(Action::delete(owner));
}

#[test]
fn a_successor_adopts_what_was_orphaned() {
    for_each_workload(|world, owner, dependent| {
        world.act(Action::delete_with(owner, Propagation::Orphan));
        world.settle();
        assert_eq!((world.exists(owner), controller(world, dependent)), (false, None));
        let successor = world.create(workload(owner["kind"].str(), "web", "web", value!({})));
        world.settle();
        assert_eq!(controller(world, dependent).as_deref(), Some(&*successor.uid));
        assert_eq!(world.all("Pod").len(), 1);
    });
}

#[test]
fn what_stops_matching_is_released_and_left_alone() {
    for_each_workload(|world, _, dependent| {
        world.patch(dependent, value!({ "metadata": { "labels": { "app": "quarantine" } } }));
        world.settle();
        assert_eq!(controller(world, dependent), None);
        assert!(!world.read(dependent).is_terminating());
    });
}

#[test]
fn what_another_controls_is_never_taken() {
    for_each_workload(|world, _, dependent| {
        let other = world.create(object("ConfigMap", "other", value!({})));
        let mut taken = reference(&other, true);
        taken.set("controller", true);
        world.act(Action::set_metadata(dependent, "ownerReferences", value!([taken])));
        world.advance(60);
        assert_eq!(controller(world, dependent).as_deref(), Some(&*other.uid));
    });
}

#[test]
fn overlapping_selectors_harm_neither_owner() {
    for_each_workload(|world, owner, dependent| {
        let twin = world.create(workload(owner["kind"].str(), "twin", "web", value!({})));
        world.settle();
        assert_eq!((dependents(world, &twin).len(), world.all("Pod").len()), (1, 2));
        world.act(Action::delete_with(&twin, Propagation::Foreground));
        world.settle();
        assert_eq!((world.exists(&twin), world.exists(dependent), world.all("Pod").len()), (false, true, 1));
    });
}

#[test]
fn a_terminating_job_neither_scales_nor_replaces_but_lets_go_and_reports() {
    for_each_of(&["Job"], |world, job, pod| {
        hold_and_delete(world, job);
        for parallelism in [3, 0, 1] {
            world.patch(job, value!({ "spec": { "parallelism": parallelism, "completions": 3 } }));
            world.advance(60);
            assert_eq!((world.all("Pod").len(), world.read(pod).meta().finalizers().len()), (1, 0));
        }
        world.act(Action::delete(pod));
        world.advance(60);
        assert_eq!((world.all("Pod").len(), world.read(job)["status"]["active"].int()), (0, 0));
    });
}

#[test]
fn a_terminating_owner_neither_scales_nor_rolls_but_reports() {
    for_each_of(&WORKLOADS, |world, owner, dependent| {
        hold_and_delete(world, owner);
        let before = world.controlled_by(owner).len();
        for (replicas, paused) in [(3, false), (0, false), (3, true)] {
            world.patch(
                owner,
                value!({ "spec": { "replicas": replicas, "paused": paused, "template": template("web", "web:2") } }),
            );
            world.advance(60);
            assert_eq!(
                (world.controlled_by(owner).len(), world.read(dependent).revision),
                (before, dependent.revision)
            );
        }
        world.act(Action::delete(dependent));
        world.settle();
        let owner = world.read(owner);
        assert_eq!(world.all("Pod").len(), 0);
        assert_eq!(owner["status"]["observedGeneration"].int(), owner.meta().generation());
        assert_eq!(owner["status"]["readyReplicas"].int() + owner["status"]["numberReady"].int(), 0);
    });
}

#[test]
fn adoption_asks_the_live_owner_when_the_view_lags_behind_its_deletion() {
    for_each_workload(|world, owner, dependent| {
        world.act(Action::set_metadata(dependent, "ownerReferences", Value::Null));
        world.deliver_changes(usize::MAX);
        hold_and_delete(world, owner);
        (0..4).for_each(|_| world.serve());
        world.advance(60);
        assert_eq!(controller(world, dependent), None);
    });
}

#[test]
fn an_owner_is_not_planned_again_until_the_view_shows_its_writes() {
    for_each_of(&WORKLOADS, |world, owner, dependent| {
        world.act(Action::force_delete(dependent));
        world.patch(owner, value!({ "metadata": { "labels": { "poke": "1" } } }));
        world.deliver_changes(1);
        (0..4).for_each(|_| world.serve());
        world.deliver_changes(1);
        (0..4).for_each(|_| world.serve());
        assert_eq!(dependents(world, owner).len(), 1);
    });
}
