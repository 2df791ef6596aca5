//! Withdraws the `DisruptionTarget` condition of a Pod that was not deleted after all.

use coracle_object::resources::PODS;
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, conditions};

use super::SECONDS_TO_DELETE;
use crate::cluster::{Change, Item};
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::pod::Pod;

const TARGET: &str = "DisruptionTarget";

pub static SPEC: Spec = Spec::new("disruption-budgets", "disruption-controller", |_| Box::new(StaleTargets));

struct StaleTargets;

impl Controller for StaleTargets {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&PODS) && targeted_since(change.item).is_some() {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(pod) = context.cluster.get(&PODS, key) else { return };
        if targeted_since(pod).is_some_and(|since| plan.has_reached(add_seconds(since, SECONDS_TO_DELETE), context.now))
        {
            let (mut status, withdrawn) = (pod["status"].clone(), conditions::new(TARGET, false, "", ""));
            conditions::set_on_pod(&mut status, withdrawn, pod.meta().generation(), context.now);
            plan.report(pod, status);
        }
    }
}

fn targeted_since(pod: &Item) -> Option<Timestamp> {
    let target = conditions::find(&pod["status"], TARGET);
    let holds = target["status"] == "True" && target["reason"] != "TerminationByKubelet" && Pod(pod).is_active();
    holds.then(|| target["lastTransitionTime"].time().unwrap_or(Timestamp::UNIX_EPOCH))
}
