//! A plan while it is carried out.

use super::{Action, Failure, Outcome, Plan};
use crate::cluster::Cluster;
use crate::events::Event;

pub struct Run {
    plan: Plan,
    pub outstanding: usize,
    /// The view must reach this before the key is planned again.
    pub revision: u64,
    pub failed: bool,
    pub failure: Option<Failure>,
}

impl Run {
    pub fn new(plan: Plan) -> Run {
        Run { plan, outstanding: 0, revision: 0, failed: false, failure: None }
    }

    pub fn has_more(&self) -> bool {
        self.plan.has_steps() || self.plan.report.is_some()
    }

    /// At most `limit` actions that may run together. None means that the run is over.
    pub fn next_batch(&mut self, cluster: &Cluster, limit: usize) -> Vec<Action> {
        let plan = &mut self.plan;
        if let Some((uid, generation)) = &plan.guard
            && cluster.by_uid(uid).is_none_or(|it| it.is_terminating() || it.meta().generation() != *generation)
        {
            *plan = Plan::default();
        }
        while plan.steps.pop_front_if(|step| step.is_empty()).is_some() {}
        let batch: Vec<_> = match plan.steps.front_mut() {
            Some(step) => step.drain(..limit.min(step.len())).collect(),
            None => plan.report.take().into_iter().collect(),
        };
        self.outstanding = batch.len();
        batch
    }

    /// Takes in the outcome of an action, and returns the Events that it calls for.
    pub fn record(&mut self, action: Action, outcome: Outcome, revision: u64) -> Vec<Event> {
        self.outstanding -= 1;
        self.revision = self.revision.max(revision);
        if let Err(refusal) = &outcome {
            self.failed = true;
            self.plan.steps.truncate(1);
            if action.lost_a_race(refusal) {
                return Vec::new();
            }
        } else if let Some(next) = self.plan.steps.get_mut(1).and_then(|step| step.front_mut())
            && action.revision.is_some()
            && (&next.uid, next.revision) == (&action.uid, action.revision)
        {
            // The plan's own write must not fail the precondition of its next step on the same object.
            next.revision = Some(revision);
        }
        let mut events = Vec::from_iter(action.describe.as_ref().and_then(|describe| describe(outcome.as_deref())));
        if outcome.is_ok() && action.subresource == "status" {
            events.append(&mut self.plan.reported);
        }
        if let Err(refusal) = outcome {
            tracing::debug!(resource = %action.resource, key = %action.key, %refusal, "a controller's request was refused");
            self.failure.get_or_insert(Failure { action, refusal });
        }
        events
    }
}
