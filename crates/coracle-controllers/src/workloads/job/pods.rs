//! What a Job asks of one Pod.

use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Value, conditions};

use super::{FINALIZER, Job};
use crate::pod::Pod;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Success,
    Failure,
}

pub fn is_tracked(pod: &Value) -> bool {
    pod.meta().has_finalizer(FINALIZER)
}

pub fn end(job: Job, pod: &Value) -> Option<End> {
    match Pod(pod).phase() {
        "Succeeded" => Some(End::Success),
        "Failed" => Some(End::Failure),
        _ => (pod.meta().is_terminating() && !job.waits_for_terminating()).then_some(End::Failure),
    }
}

pub fn container_statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    pod["status"]["containerStatuses"].items().iter().chain(pod["status"]["initContainerStatuses"].items())
}

/// The best evidence of when the Pod stopped.
pub fn ended_at(pod: &Value) -> Timestamp {
    let finished = |status: &Value| status["state"]["terminated"]["finishedAt"].time();
    let main = pod["status"]["containerStatuses"].items();
    let stopped = !main.is_empty() && main.iter().all(|status| finished(status).is_some());
    let containers = container_statuses(pod).filter(|_| stopped).filter_map(finished).max();
    let ready = conditions::find(&pod["status"], "Ready");
    let unready = || ready["lastTransitionTime"].time().filter(|_| ready["status"] == "False");
    let grace = pod.meta().deletion_grace_seconds().unwrap_or(0);
    let deleted = || pod.meta().deletion_timestamp().map(|due| add_seconds(due, grace.saturating_neg()));
    containers.or_else(unready).or_else(deleted).unwrap_or(pod.meta().created())
}
