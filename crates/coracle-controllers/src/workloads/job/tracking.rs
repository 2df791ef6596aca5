//! Takes the tracking finalizer off Pods that no Job will count any more.

use coracle_object::Key;
use coracle_object::resources::{JOBS, PODS};

use super::{FINALIZER, Job, pods};
use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

pub static SPEC: Spec = Spec { build: |_| Box::new(OrphanPodFinalizers), ..super::SPEC };

struct OrphanPodFinalizers;

impl Controller for OrphanPodFinalizers {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&PODS) && pods::is_tracked(change.item) {
            queue.add(&change.item.key);
        } else if change.is(&JOBS) && change.new.is_none_or(|job| Job(job).ending().is_some()) {
            let held = context
                .cluster
                .dependents(&change.item.uid)
                .filter(|pod| pod.resource == PODS && pods::is_tracked(pod));
            held.for_each(|pod| queue.add(&pod.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(pod) = context.cluster.get(&PODS, key).filter(|pod| pods::is_tracked(pod)) else { return };
        let still_needed = pod.meta().controller().is_some_and(|owner| {
            let job = context.cluster.controller_of(pod).map(|job| Job(job));
            (owner.api_version(), owner.kind()) != ("batch/v1", "Job")
                || job.is_some_and(|job| job.is_managed_elsewhere() || job.ending().is_none())
        });
        if !still_needed {
            plan.add(Action::remove_finalizer(pod, FINALIZER));
        }
    }
}
