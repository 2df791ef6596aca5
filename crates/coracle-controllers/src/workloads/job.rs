//! Jobs: run Pods until enough have succeeded, or too many have failed.

mod backoff;
mod indexed;
mod pods;
mod policy;
mod scaling;
mod summary;
mod tally;
pub mod tracking;
pub mod ttl;
mod verdict;

use coracle_object::resources::{JOBS, NODES, PODS};
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{GroupResource, Str, Value, conditions, view};
use coracle_release::Gate;
use rustc_hash::FxHashMap;

use self::backoff::Backoff;
use self::summary::JobPods;
use self::tally::Tally;
use self::verdict::Verdict;
use super::template::delete_pod;
use super::{Owned, Summaries, Workload, drive};
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Plan, Queue, Spec};
use crate::events::Event;
use crate::nodes::simulated::is_simulated;
use crate::pod::Pod;

/// Keeps a Pod until its Job has counted it.
const FINALIZER: &str = coracle_ownership::protection::JOB_FINALIZER;

pub static SPEC: Spec = Spec::new("jobs", "job-controller", |_| drive(Jobs::default()));

view! {
    pub struct Job {
        parallelism: i64 = "spec"."parallelism",
        completions: Option<i64> = "spec"."completions",
        is_suspended: bool = "spec"."suspend",
        backoff_limit: i64 = "spec"."backoffLimit",
        limit_per_index: Option<i64> = "spec"."backoffLimitPerIndex",
        most_failed_indexes: Option<i64> = "spec"."maxFailedIndexes",
        deadline_seconds: Option<i64> = "spec"."activeDeadlineSeconds",
        failure_rules: &'a [Value] = "spec"."podFailurePolicy"."rules",
        success_rules: &'a [Value] = "spec"."successPolicy"."rules",
        template: &'a Value = "spec"."template",
        status: &'a Value = "status",
    }
}

impl<'a> Job<'a> {
    /// The `Complete` or `Failed` condition that holds.
    pub fn ending(self) -> Option<&'a Value> {
        let found = ["Complete", "Failed"].map(|kind| conditions::find(self.status(), kind));
        found.into_iter().find(|condition| condition["status"] == "True")
    }

    fn is_indexed(self) -> bool {
        self.0["spec"]["completionMode"] == "Indexed"
    }

    /// Whether a terminating Pod keeps its place, and is not yet a failure.
    fn waits_for_terminating(self) -> bool {
        self.0["spec"]["podReplacementPolicy"] == "Failed"
    }

    fn is_managed_elsewhere(self) -> bool {
        self.0["spec"]["managedBy"].as_str().is_some_and(|manager| manager != "kubernetes.io/job-controller")
    }
}

#[derive(Default)]
struct Jobs {
    /// By UID. A deleted Pod delays its replacement too, so this cannot be read from the Pods that are left.
    backoffs: FxHashMap<Str, Backoff>,
}

impl Workload for Jobs {
    type Summary = JobPods;

    fn resource(&self) -> &'static GroupResource {
        &JOBS
    }

    fn dependents(&self) -> Vec<&'static GroupResource> {
        vec![&PODS]
    }

    fn manages(&self, job: &Item) -> bool {
        Job(job).ending().is_none() && !Job(job).is_managed_elsewhere()
    }

    fn finalizer(&self) -> Option<&'static str> {
        Some(FINALIZER)
    }

    fn observe(&mut self, change: &Change, _: &mut Summaries<JobPods>, context: &Context, _: &mut Queue) {
        if change.is(&JOBS) && !change.new.is_some_and(|job| self.manages(job)) {
            self.backoffs.remove(&change.item.uid);
        } else if let Some(pod) = change.new.filter(|pod| change.is(&PODS) && pods::is_tracked(pod))
            && let Some(job) =
                context.cluster.controller_of(pod).filter(|job| job.resource == JOBS && self.manages(job))
            && let Some(end) = pods::end(Job(job), pod)
            && !change.old.is_some_and(|old| pods::is_tracked(old) && pods::end(Job(job), old).is_some())
        {
            self.backoffs.entry(job.uid.clone()).or_default().record(end, pods::ended_at(pod));
        }
    }

    fn plan(&self, owned: &Owned, summaries: &mut Summaries<JobPods>, context: &Context, plan: &mut Plan) {
        let (owner, now) = (owned.owner, context.now);
        let summary = summaries.of(owner);
        let open = context.cluster.each(&PODS, &summary.open);
        let (job, tally) = (Job(owner), Tally::of(Job(owner), &open, summary.settled));
        let mut status = job.status().clone();
        if !job.is_suspended() {
            status.set_default("startTime", now);
        }
        // A verdict is acted on only once it is stored, since acting destroys the evidence for it.
        let stored = Verdict::stored(job);
        let verdict = stored.clone().or_else(|| Verdict::reach(job, &tally, status["startTime"].time(), now, plan));
        let released = tally.write(job, stored.as_ref(), &mut status);
        plan.extend(released.into_iter().map(|pod| Action::remove_finalizer(pod, FINALIZER)));
        match &verdict {
            None if owner.is_terminating() => {}
            None => {
                let backoff = self.backoffs.get(&owner.uid).copied().unwrap_or_default();
                scaling::plan(owner, &tally, backoff, now, plan);
                follow_suspension(owner, &mut status, context, plan);
            }
            Some(verdict) if stored.is_none() => verdict.announce(&mut status, now),
            Some(_) if !tally.active.is_empty() => {
                plan.then().extend(tally.active.iter().map(|pod| delete_pod(owner, pod).at_any_revision()));
            }
            Some(verdict) if tally.is_settled() => verdict.conclude(owner, &mut status, now, plan),
            Some(_) => {}
        }
        // A start or a suspension is reported by the next plan, together with what it did to the Pods.
        let starting = status["startTime"] != job.status()["startTime"] && tally.existing == 0;
        let stopping = verdict.is_none() && job.is_suspended() && !tally.active.is_empty();
        if !((starting || stopping) && plan.has_steps()) || context.failure.is_some() {
            plan.report(owner, status);
        }
    }
}

fn set_condition(status: &mut Value, kind: &str, holds: bool, reason: &str, message: &str, now: Timestamp) {
    let mut condition = conditions::new(kind, holds, reason, message);
    condition.set("lastProbeTime", now);
    conditions::set(status, condition, now);
}

fn follow_suspension(job: &Item, status: &mut Value, context: &Context, plan: &mut Plan) {
    let now = context.now;
    match (Job(job).is_suspended(), conditions::is_true(status, "Suspended")) {
        (true, false) => {
            set_condition(status, "Suspended", true, "JobSuspended", "Job suspended", now);
            if context.release.has(Gate::MutableSchedulingDirectivesForSuspendedJobs) {
                status.remove("startTime");
            }
            plan.event_once_reported(Event::normal(job, "Suspended", "Job suspended"));
        }
        (false, true) => {
            set_condition(status, "Suspended", false, "JobResumed", "Job resumed", now);
            // The deadline counts from the latest start.
            status.set("startTime", now);
            plan.event_once_reported(Event::normal(job, "Resumed", "Job resumed"));
        }
        _ => {}
    }
}

/// Whether a finished Job is old enough to be cleaned up. A real one takes seconds, and clients such as Helm count on
/// them to begin watching it. One that ran on a simulated node would be gone before that.
pub fn has_been_seen(job: &Item, context: &Context, plan: &mut Plan) -> bool {
    const LEAST_SECONDS: i64 = 4;
    let ran_simulated =
        |pod: &Item| context.cluster.named(&NODES, Pod(pod).node()).is_some_and(|node| is_simulated(node));
    !context.cluster.controlled(job, &PODS).any(ran_simulated)
        || plan.has_reached(add_seconds(job.meta().created(), LEAST_SECONDS), context.now)
}
