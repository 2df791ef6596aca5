//! CronJobs: start a Job at each scheduled time, and keep a short history of them.

mod timing;

use coracle_object::resources::{CRON_JOBS, JOBS};
use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Value, value};
use coracle_ownership::{Propagation, controller_reference};
use rustc_hash::FxHashSet;

use self::timing::Timing;
use super::job::{Job, has_been_seen};
use super::{Owned, Summaries, Workload, drive, nonzero};
use crate::cluster::{Cluster, Item};
use crate::engine::{Action, Context, Plan, Spec};
use crate::events::Event;

const SCHEDULED_FOR: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";

pub static SPEC: Spec = Spec::new("cron-jobs", "cronjob-controller", |_| drive(CronJobs));

struct CronJobs;

impl Workload for CronJobs {
    type Summary = ();

    fn resource(&self) -> &'static GroupResource {
        &CRON_JOBS
    }

    fn dependents(&self) -> Vec<&'static GroupResource> {
        vec![&JOBS]
    }

    fn plan(&self, owned: &Owned, _: &mut Summaries<()>, context: &Context, plan: &mut Plan) {
        let (cron, jobs) = (owned.owner, owned.of(&JOBS));
        let status = status(cron, jobs, context.cluster, plan);
        // Nothing is done until the status is stored: a Job deleted before that could be started a second time.
        if status != cron["status"] {
            return plan.report(cron, status);
        }
        for (ending, limit) in [("Complete", "successfulJobsHistoryLimit"), ("Failed", "failedJobsHistoryLimit")] {
            let ended =
                |job: &&&Item| !job.is_terminating() && Job(job).ending().is_some_and(|end| end["type"] == ending);
            let mut history: Vec<_> = jobs.iter().filter(ended).collect();
            history.sort_by_cached_key(|job| (job["status"]["startTime"].time().unwrap_or(Timestamp::MAX), job.name()));
            let excess = history.len().saturating_sub(usize::try_from(cron["spec"][limit].int()).unwrap_or(0));
            history.truncate(excess);
            history.retain(|job| has_been_seen(job, context, plan));
            plan.extend(history.iter().map(|job| delete_job(cron, job)));
        }
        if !cron.is_terminating()
            && !cron["spec"]["suspend"].bool()
            && let Some(timing) = Timing::of(cron)
            && let Some(due) = timing.due(cron, context, plan)
        {
            start(cron, &timing, due, context.cluster, plan);
        }
    }
}

fn job_name(cron: &Item, due: Timestamp) -> String {
    format!("{}-{}", cron.name(), due.as_second() / 60)
}

/// Lists the Jobs that this controller has started since the last status, and strikes out those that have ended.
fn status(cron: &Item, jobs: &[&Item], cluster: &Cluster, plan: &mut Plan) -> Value {
    let mut status = cron["status"].clone();
    let mut active = status["active"].items().to_vec();
    let listed: FxHashSet<_> = cron["status"]["active"].items().iter().map(|listed| listed["uid"].str()).collect();
    for job in jobs {
        let due = job["metadata"]["annotations"][SCHEDULED_FOR].time().filter(|due| job.name() == job_name(cron, *due));
        let unlisted = !listed.contains(job.uid.as_str());
        if unlisted && due > cron["status"]["lastScheduleTime"].time() {
            active.push(job.reference());
            status.set("lastScheduleTime", due.max(status["lastScheduleTime"].time()));
        } else if unlisted && Job(job).ending().is_none() && !job.is_terminating() {
            let message = format!("Saw a job that the controller did not create or forgot: {}", job.name());
            plan.event(Event::warning(cron, "UnexpectedJob", message));
        }
        status
            .set("lastSuccessfulTime", job["status"]["completionTime"].time().max(status["lastSuccessfulTime"].time()));
    }
    active.retain(|listed| {
        let name = listed["name"].str();
        let (reason, message) = match cluster.get(&JOBS, &cron.sibling(name)).map(|job| Job(job).ending()) {
            Some(None) => return true,
            Some(Some(end)) => {
                ("SawCompletedJob", format!("Saw completed job: {name}, condition: {}", end["type"].str()))
            }
            None => ("MissingJob", format!("Active job went missing: {name}")),
        };
        plan.event_once_reported(Event::normal(cron, reason, message));
        false
    });
    status.set("active", nonzero(active));
    status
}

fn start(cron: &Item, timing: &Timing, due: Timestamp, cluster: &Cluster, plan: &mut Plan) {
    let (name, active) = (job_name(cron, due), cron["status"]["active"].items());
    // Names count minutes, so an interval shorter than that meets its own last Job.
    if cluster.get(&JOBS, &cron.sibling(&name)).is_some() {
        return;
    }
    match cron["spec"]["concurrencyPolicy"].str() {
        "Forbid" if !active.is_empty() => {
            let message = "Not starting job because prior execution is running and concurrency policy is Forbid";
            return plan.event(Event::normal(cron, "JobAlreadyActive", message));
        }
        "Replace" if !active.is_empty() => {
            let running = active.iter().filter_map(|listed| cluster.get(&JOBS, &cron.sibling(listed["name"].str())));
            plan.extend(running.map(|job| delete_job(cron, job)));
            let mut status = cron["status"].clone();
            status.remove("active");
            plan.then().add(Action::update_status(cron, status));
        }
        _ => {}
    }
    let template = &cron["spec"]["jobTemplate"];
    let mut annotations = template["metadata"]["annotations"].clone();
    annotations.set(SCHEDULED_FOR, timing.in_own_zone(due));
    let job = value!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": name,
            "namespace": cron.namespace(),
            "labels": &template["metadata"]["labels"],
            "annotations": annotations,
            "ownerReferences": [controller_reference(cron)],
        },
        "spec": &template["spec"],
    });
    let cron = cron.clone();
    plan.then().add(Action::create(&JOBS, job).noting(move |outcome| {
        Some(match outcome {
            Ok(name) => Event::normal(&cron, "SuccessfulCreate", format!("Created job {name}")),
            Err(refusal) => Event::warning(&cron, "FailedCreate", format!("Error creating job: {refusal}")),
        })
    }));
}

fn delete_job(cron: &Item, job: &Item) -> Action {
    let cron = cron.clone();
    Action::delete_with(job, Propagation::Background).at_any_revision().noting(move |outcome| {
        Some(match outcome {
            Ok(name) => Event::normal(&cron, "SuccessfulDelete", format!("Deleted job {name}")),
            Err(refusal) => Event::warning(&cron, "FailedDelete", format!("Deleted job: {refusal}")),
        })
    })
}
