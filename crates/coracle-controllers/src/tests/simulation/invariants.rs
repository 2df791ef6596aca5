//! What must hold in every run, worked out from the server's objects and not by the code under test.

use std::collections::BTreeSet;

use coracle_object::conditions::any_is_true;
use coracle_object::{GroupResource, Key, OwnerReference};

use crate::cluster::Item;
use crate::engine::{Action, Spec, Task, Verb};
use crate::pod::Pod;
use crate::tests::samples::{WORKLOADS, image, resource_of};
use crate::tests::world::World;

const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";

/// An owner that is known to be terminating writes nothing but its own status. A Job also lets its Pods go.
pub fn when_released(task: &Task, terminating: &BTreeSet<(GroupResource, Key)>) {
    let Task { spec, action, key, .. } = task;
    if let Some((resource, _)) =
        terminating.iter().find(|(resource, own)| own == key && resource.resource == spec.name.replace('-', ""))
    {
        let is_status = action.resource == *resource && action.key == *key && action.subresource == "status";
        let releases_a_pod = spec.name == "jobs" && action.only_finalizes;
        assert!(
            is_status || releases_a_pod,
            "terminating {resource} {key} acted on {} {}: {:?}",
            action.resource,
            action.key,
            action.verb
        );
    }
}

pub fn when_written(world: &World, spec: &Spec, action: &Action, before: &Item) {
    let live_owners = |item: &Item| -> BTreeSet<_> {
        let owners = item.meta().owners().filter_map(|owner| world.server.by_uid(owner.uid()));
        owners.filter(|owner| !owner.is_terminating()).map(|owner| owner.uid.clone()).collect()
    };
    let after = world.server.by_uid(&before.uid);
    if spec.name == "collector" && !action.only_finalizes {
        let kept = after.filter(|_| !matches!(action.verb, Verb::Delete { .. })).map(live_owners).unwrap_or_default();
        assert!(live_owners(before).is_subset(&kept), "{} was taken from a live owner", before.key);
    }
    let controllers = |item: &Item| -> Vec<_> {
        item.meta().owners().filter(|owner| owner.is_controller()).map(|owner| owner.uid().to_owned()).collect()
    };
    if let Some((old, new)) = after.map(|after| (controllers(before), controllers(after))) {
        assert!(new.len() <= 1, "{} has two controllers", before.key);
        assert!(old.is_empty() || new.is_empty() || old == new, "{} was stolen", before.key);
    }
}

pub fn at_rest(world: &World) {
    for item in world.server.objects.values() {
        if item.is_terminating() {
            is_held_for_a_reason(world, item);
        } else if !item.meta().owners().any(is_unknown) {
            for owner in item.meta().owners() {
                let holds = world.server.by_uid(owner.uid()).is_some_and(|owner| !owner.is_terminating());
                assert!(holds, "{} still refers to {}, which is deleted", item.key, owner.name());
            }
        }
        match item["kind"].str() {
            "Pod" => assert!(!item.meta().has_finalizer(JOB_TRACKING), "{} was never counted", item.value),
            _ if item.is_terminating() => {}
            "Job" => has_finished(world, item),
            "CronJob" => has_tidied_up(world, item),
            kind if WORKLOADS.contains(&kind) => has_converged(world, item),
            _ => {}
        }
    }
}

fn is_unknown(owner: OwnerReference) -> bool {
    owner.api_version() == "unknown/v1"
}

/// A foreground deletion stays stuck, as it does upstream, behind a dependent that cannot be judged, or in
/// a cycle whose members were all marked before the collector came to them.
fn is_held_for_a_reason(world: &World, item: &Item) {
    let blocks = |other: &Item| {
        other.meta().owners().any(|owner| owner.uid() == item.uid && owner.blocks_owner_deletion())
            && (other.is_terminating() || other.meta().owners().any(is_unknown))
    };
    let waits = item.meta().has_finalizer("foregroundDeletion") && world.server.objects.values().any(blocks);
    assert!(waits, "this is terminating for no reason: {}", item.value);
}

fn has_converged(world: &World, owner: &Item) {
    let (kind, status) = (owner["kind"].str(), &owner["status"]);
    assert_eq!(status["observedGeneration"].int(), owner.meta().generation(), "{}", owner.value);
    let everything = world.controlled_by(owner);
    let dependents: Vec<_> = everything.iter().filter(|item| item["kind"] != "ControllerRevision").collect();
    assert!(
        dependents.iter().all(|item| item.is_terminating() || owner.selects(item)),
        "{} kept a stranger",
        owner.key
    );
    // A stuck deletion or a taken name can hold a rollout up for good.
    let is_squatted = |pod: &Item| {
        pod.name().starts_with(&format!("{}-", owner.name())) && !everything.iter().any(|own| own.uid == pod.uid)
    };
    if world.server.objects.values().any(Item::is_terminating)
        || (kind == "StatefulSet" && world.all("Pod").iter().any(is_squatted))
    {
        return;
    }
    let wanted = if kind == "DaemonSet" { world.all("Node").len() } else { owner["spec"]["replicas"].int() as usize };
    let pods: Vec<_> = match owner.resource == resource_of("Deployment") {
        true => dependents.iter().flat_map(|set| world.controlled_by(set)).collect(),
        false => dependents.into_iter().cloned().collect(),
    };
    assert_eq!(pods.iter().filter(|pod| Pod(pod).is_ready()).count(), wanted, "{}", owner.value);
    assert_eq!(status[if kind == "DaemonSet" { "numberReady" } else { "readyReplicas" }].int() as usize, wanted);
    if kind == "Deployment" {
        assert_eq!(status["updatedReplicas"].int() as usize, wanted, "{}", owner.value);
    } else if kind == "StatefulSet" {
        assert!(pods.iter().all(|pod| owner["spec"]["template"]["spec"]["containers"][0]["image"] == image(pod)));
    }
}

/// Simulated Pods succeed by themselves, so a Job fails only through Pods that the user deleted.
fn has_finished(world: &World, job: &Item) {
    let (spec, status) = (&job["spec"], &job["status"]);
    assert_eq!(status["active"].int(), 0, "{}", job.value);
    assert!(status["uncountedTerminatedPods"].is_zero(), "{}", job.value);
    assert!(world.controlled_by(job).iter().all(|pod| Pod(pod).is_finished()), "{} left a Pod running", job.key);
    match (any_is_true(status, "Complete"), any_is_true(status, "Failed")) {
        (true, false) => assert!(status["succeeded"].int() >= spec["completions"].int(), "{}", job.value),
        (false, true) => assert!(status["failed"].int() > spec["backoffLimit"].int(), "{}", job.value),
        (false, false) => return assert!(is_paused(job), "{}", job.value),
        (true, true) => panic!("{}", job.value),
    }
    assert!(spec["ttlSecondsAfterFinished"].is_null(), "{} outlived its time", job.key);
}

fn is_paused(job: &Item) -> bool {
    any_is_true(&job["status"], "Suspended") || job["spec"]["parallelism"].int() == 0
}

fn has_tidied_up(world: &World, cron_job: &Item) {
    let jobs = world.controlled_by(cron_job);
    let kept = jobs.iter().filter(|job| any_is_true(&job["status"], "Complete") && !job.is_terminating()).count();
    assert!(kept as i64 <= cron_job["spec"]["successfulJobsHistoryLimit"].int(), "{}", cron_job.value);
    for active in cron_job["status"]["active"].items() {
        let job = world.server.by_uid(active["uid"].str());
        assert!(
            job.is_some_and(|job| !any_is_true(&job["status"], "Complete") && !any_is_true(&job["status"], "Failed")),
            "{}",
            cron_job.value
        );
    }
}
