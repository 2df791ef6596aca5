//! A Deployment's status and conditions.

use coracle_object::text::quote;
use coracle_object::time::add_seconds;
use coracle_object::{Status, Value, conditions, value};

use super::{Counts, Rollout, limit};
use crate::engine::Plan;
use crate::workloads::nonzero;
use crate::workloads::replica_set::REPLICA_FAILURE;

const PROGRESSING: &str = "Progressing";
const COMPLETE: &str = "NewReplicaSetAvailable";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";
const PAUSED: &str = "DeploymentPaused";

/// The states of the `Progressing` condition. Each holds the name, or the kind and name, that it speaks of.
pub enum Progress<'a> {
    Created(&'a str),
    Found(&'a str),
    Refused(&'a str, &'a Status),
    Moving(&'a str),
    Complete(&'a str),
    TimedOut(&'a str),
    Paused,
    Resumed,
}

impl Progress<'_> {
    /// Its status, reason and message.
    pub fn parts(self) -> (&'static str, &'static str, String) {
        match self {
            Self::Created(name) => ("True", "NewReplicaSetCreated", format!("Created new replica set {}", quote(name))),
            Self::Found(name) => ("True", "FoundNewReplicaSet", format!("Found new replica set {}", quote(name))),
            Self::Refused(name, why) => {
                ("False", "ReplicaSetCreateError", format!("Failed to create new replica set {}: {why}", quote(name)))
            }
            Self::Moving(subject) => ("True", "ReplicaSetUpdated", format!("{subject} is progressing.")),
            Self::Complete(subject) => ("True", COMPLETE, format!("{subject} has successfully progressed.")),
            Self::TimedOut(subject) => ("False", TIMED_OUT, format!("{subject} has timed out progressing.")),
            Self::Paused => ("Unknown", PAUSED, "Deployment is paused".into()),
            Self::Resumed => ("Unknown", "DeploymentResumed", "Deployment is resumed".into()),
        }
    }
}

impl Rollout<'_> {
    pub(super) fn progress(&self) -> &Value {
        conditions::find(&self.report["status"], PROGRESSING)
    }

    fn deadline_seconds(&self) -> Option<i64> {
        limit(&self.deployment["spec"]["progressDeadlineSeconds"])
    }

    pub(super) fn set_progress(&mut self, progress: Progress) {
        if self.deadline_seconds().is_some() {
            let refresh = matches!(progress, Progress::Moving(_));
            let (status, reason, message) = progress.parts();
            self.set_condition(
                value!({ "type": PROGRESSING, "status": status, "reason": reason, "message": message }),
                refresh,
            );
        }
    }

    /// A condition that changes moves to the end of the list. A new message alone is no change.
    fn set_condition(&mut self, mut condition: Value, refresh: bool) {
        let status = &mut self.report["status"];
        let old = conditions::find(status, condition["type"].str());
        if old["status"] == condition["status"] {
            if old["reason"] == condition["reason"] && !refresh {
                return;
            }
            condition.set("lastTransitionTime", &old["lastTransitionTime"]);
        }
        condition.set_default("lastTransitionTime", self.now);
        condition.set_default("lastUpdateTime", self.now);
        conditions::remove(status, condition["type"].str());
        status["conditions"].items_mut().push(condition);
    }

    /// Time spent paused does not count against the deadline.
    pub(super) fn note_pause(&mut self, paused: bool) {
        match (self.progress()["reason"].str(), paused) {
            (TIMED_OUT, _) | (PAUSED, true) => {}
            (PAUSED, false) => self.set_progress(Progress::Resumed),
            (_, true) => self.set_progress(Progress::Paused),
            (_, false) => {}
        }
    }

    pub(super) fn count_replicas(&mut self) {
        let (available, old) = (self.total(Counts::available), &self.report["status"]);
        self.report["status"] = value!({
            "observedGeneration": nonzero(self.deployment.meta().generation()),
            "replicas": nonzero(self.total(Counts::existing)),
            "updatedReplicas": nonzero(self.new.map(|new| Counts(new).existing())),
            "readyReplicas": nonzero(self.total(Counts::ready)),
            "availableReplicas": nonzero(available),
            "unavailableReplicas": nonzero((self.total(Counts::wanted) - available).clamp(0, i32::MAX.into())),
            "terminatingReplicas": self.terminating(),
            "collisionCount": &old["collisionCount"],
            "conditions": &old["conditions"],
        });
        let (holds, reason, message) = match available >= self.min_available() {
            true => (true, "MinimumReplicasAvailable", "Deployment has minimum availability."),
            false => (false, "MinimumReplicasUnavailable", "Deployment does not have minimum availability."),
        };
        self.set_condition(conditions::new("Available", holds, reason, message), false);
    }

    /// Unknown while a ReplicaSet has reported without this count.
    fn terminating(&self) -> Option<i64> {
        let count = |status: &Value| {
            status["terminatingReplicas"].as_int().or(status["observedGeneration"].is_zero().then_some(0))
        };
        self.counts_terminating.then(|| self.sets().map(|set| count(&set["status"])).sum())?
    }

    pub(super) fn is_complete(&self) -> bool {
        let status = &self.report["status"];
        ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|&count| status[count].int() == self.wanted())
    }

    pub(super) fn report_progress(&mut self, plan: &mut Plan) {
        self.count_replicas();
        match self.deadline_seconds() {
            Some(seconds) => self.judge_progress(seconds, plan),
            None => conditions::remove(&mut self.report["status"], PROGRESSING),
        }
        let sets = self.new.iter().chain(&self.old);
        match sets.map(|set| conditions::find(&set["status"], REPLICA_FAILURE)).find(|failure| failure.is_set()) {
            Some(failure) => self.set_condition(failure.clone(), false),
            None => conditions::remove(&mut self.report["status"], REPLICA_FAILURE),
        }
    }

    fn judge_progress(&mut self, deadline_seconds: i64, plan: &mut Plan) {
        let outdated = |status: &Value| status["replicas"].int() - status["updatedReplicas"].int();
        let (before, after) = (&self.deployment["status"], &self.report["status"]);
        // Scaling a finished rollout, or losing one of its Pods, does not reopen it.
        if outdated(after) == 0 && self.progress()["reason"] == COMPLETE {
            return;
        }
        let grew = |count: &str| after[count].int() > before[count].int();
        let moved = outdated(after) < outdated(before)
            || ["updatedReplicas", "readyReplicas", "availableReplicas"].into_iter().any(grew);
        let subject = self.new.unwrap_or(self.deployment);
        let subject = format!("{} {}", subject["kind"].str(), quote(subject.name()));
        if self.is_complete() {
            return self.set_progress(Progress::Complete(&subject));
        } else if moved {
            self.set_progress(Progress::Moving(&subject));
        }
        let running_since = self.progress()["lastUpdateTime"].time().filter(|_| self.progress()["reason"] != COMPLETE);
        // The extra second makes up for the fraction that the stored time has lost.
        if running_since.is_some_and(|since| plan.has_reached(add_seconds(since, deadline_seconds + 1), self.now)) {
            self.set_progress(Progress::TimedOut(&subject));
        }
    }
}
