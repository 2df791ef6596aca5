//! How many of the Pods that a PodDisruptionBudget selects may be evicted.

mod expected;
pub mod stale_targets;

use coracle_object::resources::{PDBS, PODS};
use coracle_object::time::add_seconds;
use coracle_object::{Key, Value, conditions, value};

use crate::cluster::{Change, Item};
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::pod::Pod;

/// How long an admitted eviction may take to delete its Pod.
const SECONDS_TO_DELETE: i64 = 120;

pub static SPEC: Spec = Spec {
    component: "controllermanager",
    ..Spec::new("disruption-budgets", "disruption-controller", |_| Box::new(PdbController))
};

struct PdbController;

impl Controller for PdbController {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&PDBS) {
            queue.add(&change.item.key);
        } else if change.is(&PODS) {
            let budgets = change.states().flat_map(|pod| context.cluster.selecting(&PDBS, pod));
            budgets.for_each(|budget| queue.add(&budget.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(budget) = context.cluster.get(&PDBS, key) else { return };
        let selected = |selector| context.cluster.select(&PODS, key.namespace(), selector);
        let pods: Vec<_> = budget.selector().into_iter().flat_map(selected).collect();
        if pods.is_empty() {
            plan.event(Event::normal(budget, "NoPods", "No matching pods found"));
        }
        let mut status = budget["status"].clone();
        let (allowed, reason, message) = match expected::counts(budget, &pods, context, plan) {
            Ok(expected::Counts { pods: expected, healthy: desired }) => {
                let disrupted = being_evicted(budget, &pods, context, plan);
                let counts =
                    |pod: &&&Item| Pod(pod).is_ready() && !pod.is_terminating() && disrupted[pod.name()].is_null();
                let healthy = pods.iter().filter(counts).count() as i64;
                status = value!({
                    "observedGeneration": budget.meta().generation(),
                    "currentHealthy": healthy,
                    "desiredHealthy": desired,
                    "expectedPods": expected,
                    "disruptedPods": (!disrupted.is_zero()).then_some(disrupted),
                    "conditions": &status["conditions"],
                });
                let allowed = if expected > 0 { (healthy - desired).max(0) } else { 0 };
                (allowed, if allowed > 0 { "SufficientPods" } else { "InsufficientPods" }, String::new())
            }
            Err(problem) => {
                let message = format!("Failed to calculate the number of expected pods: {problem}");
                plan.event(Event::warning(budget, "CalculateExpectedPodCountFailed", message));
                // The missing owner may come without any Pod changing.
                plan.wake_at(add_seconds(context.now, 30));
                (0, "SyncFailed", problem)
            }
        };
        let mut condition = conditions::new("DisruptionAllowed", allowed > 0, reason, "");
        condition.set("message", message);
        condition.set("observedGeneration", &status["observedGeneration"]);
        status.set("disruptionsAllowed", allowed);
        conditions::set(&mut status, condition, context.now);
        plan.report(budget, status);
    }
}

/// The entries of `status.disruptedPods` whose deletion is still to be expected.
fn being_evicted(budget: &Item, pods: &[&Item], context: &Context, plan: &mut Plan) -> Value {
    let mut pending = Vec::new();
    for pod in pods.iter().filter(|pod| !pod.is_terminating()) {
        let Some(admitted) = budget["status"]["disruptedPods"][pod.name()].time() else { continue };
        if plan.has_reached(add_seconds(admitted, SECONDS_TO_DELETE), context.now) {
            // Upstream names the namespace twice.
            let message = format!("Pod was expected by PDB {0}/{0} to be deleted but it wasn't", budget.namespace());
            plan.event(Event::warning(pod, "NotDeleted", message));
        } else {
            pending.push((pod.name(), admitted));
        }
    }
    Value::Map(pending.into_iter().collect())
}
