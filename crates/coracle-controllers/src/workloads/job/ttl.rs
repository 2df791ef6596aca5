//! Deletes a finished Job, and its Pods, once `ttlSecondsAfterFinished` have passed.

use coracle_object::Key;
use coracle_object::time::add_seconds;
use coracle_ownership::Propagation;

use super::{Job, has_been_seen};
use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use coracle_object::resources::JOBS;

pub static SPEC: Spec = Spec::new("ttl-after-finished", "ttl-after-finished-controller", |_| Box::new(Expiry));

struct Expiry;

impl Controller for Expiry {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&JOBS) && Job(change.item).ending().is_some() {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        if let Some(job) = context.cluster.get(&JOBS, key).filter(|job| !job.is_terminating())
            && let Some(seconds) = job["spec"]["ttlSecondsAfterFinished"].as_int()
            && let Some(finished) = Job(job).ending().and_then(|condition| condition["lastTransitionTime"].time())
            && plan.has_reached(add_seconds(finished, seconds), context.now)
            && has_been_seen(job, context, plan)
        {
            plan.add(Action::delete_with(job, Propagation::Foreground));
        }
    }
}
