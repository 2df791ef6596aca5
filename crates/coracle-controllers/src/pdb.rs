//! How many of the Pods that a PodDisruptionBudget selects may be evicted.

mod expected;
mod selected;
pub mod stale_targets;

use coracle_object::resources::{PDBS, PODS};
use coracle_object::time::add_seconds;
use coracle_object::{Key, Value, conditions, value};
use rustc_hash::FxHashMap;

use self::selected::{Selected, is_healthy};
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::workloads::LEAST_PODS;

/// How long an admitted eviction may take to delete its Pod.
const SECONDS_TO_DELETE: i64 = 120;

pub static SPEC: Spec = Spec {
    component: "controllermanager",
    ..Spec::new("disruption-budgets", "disruption-controller", |_| Box::<PdbController>::default())
};

#[derive(Default)]
struct PdbController {
    /// For the budgets that have many Pods.
    selected: FxHashMap<Key, Selected>,
}

impl Controller for PdbController {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if change.is(&PDBS) {
            queue.add(&change.item.key);
            if change.touches(&["spec.selector"]) {
                self.selected.remove(&change.item.key);
            }
        } else if change.is(&PODS) {
            let mut follow = |pod: &Item, update: fn(&mut Selected, &Item)| {
                for budget in context.cluster.selecting(&PDBS, pod) {
                    queue.add(&budget.key);
                    if let Some(selected) = self.selected.get_mut(&budget.key) {
                        update(selected, pod);
                    }
                }
            };
            change.old.into_iter().for_each(|pod| follow(pod, Selected::remove));
            change.new.into_iter().for_each(|pod| follow(pod, Selected::add));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(budget) = context.cluster.get(&PDBS, key) else { return };
        let selected = self.selected.remove(key).unwrap_or_else(|| Selected::by(budget, context.cluster));
        if selected.count == 0 {
            plan.event(Event::normal(budget, "NoPods", "No matching pods found"));
        }
        let mut status = budget["status"].clone();
        let counts = expected::counts(budget, selected.count, &selected.samples(context.cluster), context, plan);
        // A problem is told of the first Pod that has it.
        let counts = counts.or_else(|_| {
            let pods: Vec<_> = selected::all(budget, context.cluster).collect();
            expected::counts(budget, selected.count, &pods, context, plan)
        });
        let (allowed, reason, message) = match counts {
            Ok(expected::Counts { pods: expected, healthy: desired }) => {
                let listed = listed_as_disrupted(budget, context.cluster);
                let disrupted = being_evicted(budget, &listed, context, plan);
                let leaving = listed.iter().filter(|pod| is_healthy(pod) && !disrupted[pod.name()].is_null());
                let healthy = (selected.healthy - leaving.count()) as i64;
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
        if selected.count >= LEAST_PODS {
            self.selected.insert(key.clone(), selected);
        }
    }
}

fn listed_as_disrupted<'a>(budget: &Item, cluster: &'a Cluster) -> Vec<&'a Item> {
    let keys: Vec<_> = budget["status"]["disruptedPods"].map().keys().map(|name| budget.sibling(name)).collect();
    cluster.each(&PODS, &keys).into_iter().filter(|pod| budget.selects(pod)).collect()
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
