//! What simulated nodes add to the list of assumptions, beside the Secrets and ConfigMaps in `missing`.

use coracle_api::Assumption;
use coracle_kubelet::{mounted_volumes, persistent_volume};
use coracle_object::resources::NODES;
use coracle_object::time::Timestamp;
use coracle_object::{Value, conditions};

use super::lookup::Lookup;
use crate::cluster::{Cluster, Item};
use crate::engine::{Context, Plan, Question};
use crate::events::Event;
use crate::nodes::behaviour::Script;
use crate::nodes::containers::{HELM_HOOK, is_awaited};
use crate::nodes::programs::{Programs, is_real};
use crate::pod::Pod;
use crate::scheduler;
use crate::volumes::single_node;

/// The Helm hook or test, which is the Pod or its Job, if nothing says how one of its containers ends.
pub fn untold_hook<'a>(pod: &'a Item, script: &Script, programs: &Programs, cluster: &'a Cluster) -> Option<&'a Item> {
    if !is_awaited(pod) {
        return None;
    }
    let mut candidates = cluster.controller_of(pod).into_iter().chain([pod]);
    let hook = candidates.find(|candidate| candidate.meta().annotation(HELM_HOOK).is_some())?;
    let is_told = |container| programs.runs(container) || script.behaviour(container, true).is_told_how_to_end();
    (!Pod(pod).containers().iter().all(is_told)).then_some(hook)
}

/// Its questions come before the status is written, so whoever sees a hook succeed finds it on the list.
pub fn about_run(
    pod: &Item,
    hook: Option<&Item>,
    status: &Value,
    assume_nothing: bool,
    now: Timestamp,
    plan: &mut Plan,
) {
    if assume_nothing {
        if hook.is_some() && status["phase"] == "Running" && Pod(pod).phase() != "Running" {
            let message = "A simulated node cannot run this hook, and --assume-nothing makes that a failure; \
                           a Pod rule such as exit-code=0 says how it ends";
            plan.event_once_reported(Event::warning(pod, "NotAssumed", message));
        }
    } else if status["phase"] == "Succeeded" && !status["containerStatuses"].items().iter().all(is_real) {
        plan.ask(pod, Question::RememberMaker, now);
        if let Some(hook) = hook {
            let (kind, events) = (hook["kind"].str(), hook.meta().annotation(HELM_HOOK).unwrap_or_default());
            let message = format!("is taken to have succeeded, as a {kind} for {events} that was not run");
            plan.ask(pod, Question::Assume(Assumption::new("Hook", hook.namespace(), hook.name(), message)), now);
        }
    }
}

/// For a Pod that starts in a copy, where the original's load balancer controller and other schedulers do not run.
pub fn about_copy(pod: &Item, status: &mut Value, now: Timestamp, plan: &mut Plan) {
    let mut assume = |assumption| drop(plan.ask(pod, Question::Assume(assumption), now));
    for gate in pod["spec"]["readinessGates"].items().iter().map(|gate| gate["conditionType"].str()) {
        if conditions::find(status, gate).is_null() {
            conditions::set(status, conditions::new(gate, true, "Assumed", ""), now);
            assume(Assumption::new("ReadinessGate", "", gate, "is taken to open for every new Pod"));
        }
    }
    if let Some(name) = pod["spec"]["schedulerName"].as_str().filter(|name| *name != scheduler::NAME) {
        assume(Assumption::new("Scheduler", "", name, "is taken to place Pods as the default scheduler does"));
    }
}

/// For a Pod whose volumes have just been mounted.
pub fn about_volumes(pod: &Item, lookup: &Lookup, context: &Context, plan: &mut Plan) {
    let mut assume = |assumption| drop(plan.ask(pod, Question::Assume(assumption), context.now));
    for volume in mounted_volumes(&pod["spec"]) {
        let source = persistent_volume(pod, volume, lookup).map_or(volume, |bound| &bound["spec"]);
        if let Some(driver) = source.at("csi.driver").as_str().filter(|driver| !lookup.has_registered(driver)) {
            let message = "is taken to run on every simulated node, and to mount what it is asked to";
            assume(Assumption::new("CSIDriver", "", driver, message));
        }
    }
    if let Some((claim, _)) = single_node::predecessor(pod, context.cluster)
        && context.cluster.all(&NODES).nth(1).is_some()
    {
        let message = "is taken to keep a rolling update on one node; where ReadWriteOnce volumes are attached, \
                       the update can hang unless its strategy is Recreate";
        assume(Assumption::new("PersistentVolumeClaim", claim.namespace(), claim.name(), message));
    }
}
