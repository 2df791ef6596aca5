//! How a Job ends: announced when it is certain, and concluded when the last Pod has stopped.

use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Value, conditions};

use super::pods::{self, End};
use super::policy::{self, Ruling};
use super::tally::Tally;
use super::{Job, set_condition};
use crate::cluster::Item;
use crate::engine::Plan;
use crate::events::Event;
use crate::pod::Pod;

#[derive(Clone, Debug)]
pub struct Verdict {
    pub end: End,
    reason: String,
    message: String,
}

/// The types of the condition that announces an end, and of the one that concludes it.
fn condition_types(end: End) -> (&'static str, &'static str) {
    match end {
        End::Success => ("SuccessCriteriaMet", "Complete"),
        End::Failure => ("FailureTarget", "Failed"),
    }
}

fn verdict(end: End, reason: &str, message: impl Into<String>) -> Option<Verdict> {
    Some(Verdict { end, reason: reason.to_owned(), message: message.into() })
}

impl Verdict {
    pub fn stored(job: Job) -> Option<Verdict> {
        let announced =
            [End::Success, End::Failure].map(|end| (end, conditions::find(job.status(), condition_types(end).0)));
        let (end, condition) = announced.into_iter().find(|(_, condition)| condition["status"] == "True")?;
        verdict(end, condition["reason"].str(), condition["message"].str())
    }

    /// Failure is looked for first. A deadline that has yet to pass becomes the plan's wake-up time.
    pub fn reach(
        job: Job,
        tally: &Tally,
        start: Option<Timestamp>,
        now: Timestamp,
        plan: &mut Plan,
    ) -> Option<Verdict> {
        let failure = |reason, message: &str| verdict(End::Failure, reason, message);
        for pod in tally.open.iter().filter(|pod| pods::end(job, pod) == Some(End::Failure)) {
            if let Ruling::FailJob(message) = policy::judge(job, pod) {
                return failure("PodFailurePolicy", &message);
            }
        }
        let deadline = start.zip(job.deadline_seconds()).map(|(start, seconds)| add_seconds(start, seconds));
        // While the condition still says suspended, the start time is the one from before.
        let clock_runs = !job.is_suspended() && !conditions::is_true(job.status(), "Suspended");
        let (failed_indexes, completions) = (tally.failed_indexes.count(), job.completions());
        if tally.failed > job.backoff_limit() || restarted_too_often(job, tally.open) {
            failure("BackoffLimitExceeded", "Job has reached the specified backoff limit")
        } else if clock_runs && deadline.is_some_and(|deadline| plan.has_reached(deadline, now)) {
            failure("DeadlineExceeded", "Job was active longer than specified deadline")
        } else if job.most_failed_indexes().is_some_and(|most| failed_indexes > most) {
            failure("MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes")
        } else if failed_indexes > 0 && Some(failed_indexes + tally.succeeded) >= completions {
            failure("FailedIndexes", "Job has failed indexes")
        } else if let Some(position) = policy::met_success_rule(job, &tally.completed_indexes) {
            verdict(End::Success, "SuccessPolicy", format!("Matched rules at index {position}"))
        } else if tally.active.is_empty() && tally.succeeded >= completions.unwrap_or(1) {
            verdict(End::Success, "CompletionsReached", "Reached expected number of succeeded pods")
        } else {
            None
        }
    }

    pub fn announce(&self, status: &mut Value, now: Timestamp) {
        set_condition(status, condition_types(self.end).0, true, &self.reason, &self.message, now);
    }

    pub fn conclude(&self, job: &Item, status: &mut Value, now: Timestamp, plan: &mut Plan) {
        set_condition(status, condition_types(self.end).1, true, &self.reason, &self.message, now);
        // A Job may be suspended before its start has been reported, and the API lets none finish without one.
        if Job(job).completions() != Some(0) {
            status.set_default("startTime", now);
        }
        if self.end == End::Failure {
            return plan.event_once_reported(Event::warning(job, self.reason.clone(), &self.message));
        }
        status.set("completionTime", now);
        if Job(job).completions().is_some_and(|needed| status["succeeded"].int() > needed) {
            let message = "Too many succeeded pods running after completion count reached";
            plan.event_once_reported(Event::warning(job, "TooManySucceededPods", message));
        }
        plan.event_once_reported(Event::normal(job, "Completed", "Job completed"));
    }
}

/// Under `OnFailure` a Pod never fails, so its containers' restarts are what is limited.
fn restarted_too_often(job: Job, pods: &[&Item]) -> bool {
    let running = pods.iter().filter(|pod| matches!(Pod(pod).phase(), "Pending" | "Running"));
    let restarts = running.flat_map(|pod| pods::container_statuses(pod)).map(|status| status["restartCount"].int());
    job.template()["spec"]["restartPolicy"] == "OnFailure" && restarts.sum::<i64>() >= job.backoff_limit().max(1)
}
