//! Jobs and CronJobs: what takes minutes to happen, and what a restart must not disturb.

use coracle_object::time::add_seconds;
use coracle_object::{Value, conditions, value};
use coracle_ownership::Propagation;
use coracle_patch::merge_patch;

use super::samples::{object, workload};
use super::world::World;
use crate::cluster::Item;
use crate::engine::Action;
use crate::pod::Pod;

fn start(spec: Value) -> (World, Item) {
    let mut world = World::new("all", 0);
    let job = world.create(workload("Job", "work", "work", spec));
    world.settle();
    (world, job)
}

fn active(world: &World) -> Vec<Item> {
    world.all("Pod").into_iter().filter(|pod| Pod(pod).is_active()).collect()
}

fn exit(world: &mut World, pod: &Item, code: i64) {
    let state = value!({ "terminated": { "exitCode": code, "finishedAt": world.now } });
    let phase = if code == 0 { "Succeeded" } else { "Failed" };
    world.patch(
        pod,
        value!({ "status": { "phase": phase, "containerStatuses": [{ "name": "main", "state": state }] } }),
    );
}

fn exit_all(world: &mut World, code: i64) {
    active(world).iter().for_each(|pod| exit(world, pod, code));
    world.settle();
}

fn seconds_until_a_pod_runs(world: &mut World) -> usize {
    let waiting = |_: &usize| {
        let idle = active(world).is_empty();
        world.advance(idle.into());
        idle
    };
    (0..1000).take_while(waiting).count()
}

fn reason(world: &World, job: &Item, condition: &str) -> Value {
    conditions::find(&world.read(job)["status"], condition)["reason"].clone()
}

#[test]
fn the_pause_after_a_failure_doubles_up_to_ten_minutes_and_a_success_ends_it() {
    let (mut world, _) = start(value!({ "completions": 2, "backoffLimit": 20 }));
    let pauses = [1, 1, 1, 1, 1, 1, 1, 0, 1].map(|code| {
        exit_all(&mut world, code);
        seconds_until_a_pod_runs(&mut world)
    });
    assert_eq!(pauses, [10, 20, 40, 80, 160, 320, 600, 0, 10]);
}

#[test]
fn a_deleted_pod_is_a_failure_even_after_it_has_gone() {
    let (mut world, job) = start(value!({}));
    world.act(Action::delete(&active(&world)[0]));
    world.settle();
    assert_eq!((world.all("Pod").len(), world.read(&job)["status"]["failed"].int()), (0, 1));
    assert_eq!(seconds_until_a_pod_runs(&mut world), 10);
}

#[test]
fn each_index_has_its_own_pauses_and_its_own_limit() {
    let (mut world, job) = start(value!({ "completionMode": "Indexed", "backoffLimitPerIndex": 2 }));
    for (failures, pause) in [("1", 10), ("2", 20)] {
        exit_all(&mut world, 1);
        assert_eq!(seconds_until_a_pod_runs(&mut world), pause);
        assert_eq!(active(&world)[0].meta().annotation("batch.kubernetes.io/job-index-failure-count"), Some(failures));
    }
    exit_all(&mut world, 1);
    assert_eq!(reason(&world, &job, "Failed"), "FailedIndexes");
    assert_eq!(world.read(&job)["status"]["failed"].int(), 3);
}

#[test]
fn the_deadline_starts_again_when_a_job_is_resumed() {
    let (mut world, job) = start(value!({ "activeDeadlineSeconds": 100 }));
    for (suspend, seconds) in [(false, 99), (true, 500), (false, 99)] {
        world.patch(&job, value!({ "spec": { "suspend": suspend } }));
        world.advance(seconds);
        assert!(reason(&world, &job, "FailureTarget").is_null());
    }
    world.advance(1);
    assert_eq!(reason(&world, &job, "Failed"), "DeadlineExceeded");
}

#[test]
fn a_pod_is_counted_once_wherever_a_restart_falls() {
    for rounds in 0..8 {
        let (mut world, job) = start(value!({ "completions": 3, "parallelism": 3 }));
        for pod in active(&world) {
            exit(&mut world, &pod, 0);
            world.act(Action::delete(&pod));
        }
        for _ in 0..rounds {
            world.deliver_changes(usize::MAX);
            world.serve();
        }
        world.restart(0);
        world.settle();
        assert_eq!(reason(&world, &job, "Complete"), "CompletionsReached");
        assert_eq!((world.read(&job)["status"]["succeeded"].int(), world.all("Pod").len()), (3, 0));
    }
}

#[test]
fn a_job_whose_pods_finish_at_once_reports_while_it_still_starts_more() {
    let mut world = World::new("all", 0);
    let job = world.create(workload("Job", "work", "work", value!({ "completions": 100 })));
    for _ in 0..10 {
        active(&world).iter().for_each(|pod| exit(&mut world, pod, 0));
        world.deliver_changes(usize::MAX);
        (0..4).for_each(|_| world.serve());
    }
    assert!(world.read(&job)["status"]["succeeded"].int() > 0);
}

#[test]
fn no_pod_keeps_the_tracking_finalizer_of_a_deleted_job() {
    for policy in [Propagation::Orphan, Propagation::Background, Propagation::Foreground] {
        let (mut world, job) = start(value!({}));
        world.act(Action::delete_with(&job, policy));
        world.settle();
        assert!(!world.exists(&job));
        let held: Vec<_> = world.all("Pod").iter().map(|pod| pod.meta().finalizers().len()).collect();
        assert_eq!(held, if policy == Propagation::Orphan { vec![0] } else { vec![] });
    }
}

#[test]
fn a_finished_job_lasts_exactly_its_time_to_live() {
    let (mut world, job) = start(value!({ "ttlSecondsAfterFinished": 60 }));
    world.advance(500);
    exit_all(&mut world, 0);
    world.advance(59);
    assert!(world.exists(&job));
    world.advance(1);
    assert_eq!((world.exists(&job), world.all("Pod").len()), (false, 0));
}

/// The world's clock starts at 01:46:40 UTC on 9 September 2001.
fn schedule(spec: Value) -> (World, Item) {
    let base = value!({
        "schedule": "0 * * * *",
        "jobTemplate": { "spec": &workload("Job", "", "work", value!({}))["spec"] },
        "successfulJobsHistoryLimit": 2,
        "failedJobsHistoryLimit": 1,
    });
    let mut world = World::new("all", 0);
    let cron = world.create(object("CronJob", "hourly", value!({ "spec": merge_patch(&base, &spec), "status": {} })));
    world.settle();
    (world, cron)
}

fn started_for(world: &World) -> Vec<String> {
    let time =
        |job: &Item| job.meta().annotation("batch.kubernetes.io/cronjob-scheduled-timestamp").unwrap()[11..].into();
    world.all("Job").iter().map(time).collect()
}

#[test]
fn the_concurrency_policy_decides_what_happens_to_a_job_that_overruns() {
    let all = ["02:00:00Z", "03:00:00Z", "04:00:00Z"];
    for (policy, kept) in [("Allow", &all[..]), ("Forbid", &all[..1]), ("Replace", &all[2..])] {
        let (mut world, cron) = schedule(value!({ "concurrencyPolicy": policy }));
        world.advance(3 * 3600);
        assert_eq!(started_for(&world), kept);
        assert_eq!(world.read(&cron)["status"]["active"].items().len(), kept.len());
        assert!(world.events("MissingJob").is_empty());
    }
}

#[test]
fn history_is_limited_for_successes_and_failures_apart() {
    let (mut world, _) = schedule(value!({ "jobTemplate": { "spec": { "backoffLimit": 0 } } }));
    for code in [1, 1, 0, 0, 0] {
        world.advance(3600);
        exit_all(&mut world, code);
    }
    assert_eq!(started_for(&world), ["03:00:00Z", "05:00:00Z", "06:00:00Z"]);
}

#[test]
fn after_a_long_stop_only_the_latest_time_is_made_up_and_only_within_the_deadline() {
    for (deadline, started) in [(None, 1), (Some(3000), 1), (Some(60), 0)] {
        let (mut world, _) = schedule(value!({ "startingDeadlineSeconds": deadline }));
        world.now = add_seconds(world.now, 400 * 24 * 3600);
        world.settle();
        assert_eq!(started_for(&world), vec!["01:00:00Z"; started]);
        assert_eq!(world.events("TooManyMissedTimes").is_empty(), deadline.is_some());
    }
}

#[test]
fn a_schedule_is_read_in_its_time_zone() {
    let (mut world, _) = schedule(value!({ "schedule": "0 9 * * *", "timeZone": "Asia/Kolkata" }));
    world.advance(2 * 3600);
    assert_eq!(started_for(&world), ["09:00:00+05:30"]);
}

#[test]
fn a_suspended_or_terminating_cron_job_starts_nothing() {
    let (mut world, cron) = schedule(value!({ "suspend": true }));
    world.advance(3600);
    world.act(Action::add_finalizer(&cron, super::samples::HOLD));
    world.act(Action::delete(&cron));
    world.patch(&cron, value!({ "spec": { "suspend": false } }));
    world.advance(3600);
    assert!(world.all("Job").is_empty());
}

#[test]
fn a_job_that_fails_while_suspended_before_its_start_was_reported_gets_a_start_time() {
    let mut world = World::new("jobs", 0);
    let mut job = workload("Job", "work", "work", value!({ "suspend": true }));
    job.set("status", value!({ "conditions": [{ "type": "FailureTarget", "status": "True" }] }));
    let job = world.create(job);
    world.settle();
    let status = &world.read(&job)["status"];
    assert!(coracle_object::conditions::is_true(status, "Failed") && status["startTime"].is_set(), "{status}");
}
