//! A Pod, through scheduling, its node and its readiness gates.

use coracle_object::pods::all_containers;
use coracle_object::resources::{NODES, PODS, PVCS};
use coracle_object::selector::Selector;

use super::{STARTING, Step, claims, containers, describing, saying};
use crate::cause::{run, say};
use crate::faults::{faults, top_workload};
use crate::words::{count, listed};
use crate::{Model, Object, is_spent, references};

pub(super) fn steps<'a>(model: &'a Model, pod: &'a Object) -> Vec<Step<'a>> {
    let status = &pod["status"];
    if status["phase"] == "Succeeded" || pod.condition("Ready")["status"] == "True" {
        return Vec::new();
    }
    // What has gone missing since a Pod ran is not why it failed.
    let has_run = status["phase"] == "Failed" && status["reason"].is_null();
    let mut found: Vec<_> = faults(model, pod).into_iter().filter(|_| !has_run).map(Step::of).collect();
    let node = pod.at("spec.nodeName").str();
    if let Some(reason) = status["reason"].as_str().filter(|_| status["phase"] == "Failed") {
        if !found.iter().any(|step| step.message.contains(reason)) {
            let text = "Mend what the message names. A Pod that has failed is never started again:";
            let message = format!("has failed on node {node} ({reason}){}", saying(Some(status)));
            found.push(Step::root("PodFailed", message, describing(text, pod)));
        }
    } else if node.is_empty() {
        found.extend(unscheduled(model, pod, !found.is_empty()));
    } else if let Some(step) = dead_node(model, node).filter(|_| status["phase"] != "Failed") {
        found.push(step);
    } else {
        found.extend(containers::steps(model, pod, !found.is_empty()));
        if found.is_empty() {
            found.push(closed_gates(pod).unwrap_or_else(|| starting(pod, node)));
        }
    }
    found
}

fn starting<'a>(pod: &Object, node: &str) -> Step<'a> {
    let advice = describing("Give it time. If that lasts, read its Events:", pod);
    Step::root(STARTING, format!("is being started by node {node}"), advice)
}

fn unscheduled<'a>(model: &'a Model, pod: &'a Object, has_faults: bool) -> Option<Step<'a>> {
    let gates = pod.at("spec.schedulingGates").items();
    if !gates.is_empty() {
        let message = format!("is held by the scheduling gate {}", listed(gates.iter().map(|it| it["name"].str())));
        return Some(Step::root("SchedulingGate", message, say("Check the controller that is to remove the gate.")));
    }
    let used = references(&model.catalog, pod).into_iter().filter(|it| it.resource == PVCS);
    let used: Vec<_> = used.map(|it| model.named(&PVCS, &it.namespace, &it.name)).collect();
    let is_blocking =
        |claim: &&Object| !claims::waits_for_a_pod(model, claim) && !super::steps(model, claim).is_empty();
    let unbound: Vec<_> = used.iter().copied().flatten().filter(is_blocking).collect();
    let verdict = pod.condition("PodScheduled");
    if !unbound.is_empty() {
        Some(Step::waiting(format!("cannot be scheduled without {}", count(unbound.len(), "claim")), unbound))
    } else if has_faults && (verdict.is_null() || used.iter().any(Option::is_none)) {
        None
    } else if verdict["status"] == "False" {
        // What follows is about preemption, and seldom helps.
        let said = verdict["message"].str().split(" preemption: ").next().unwrap_or_default();
        let said = said.split(" no new claims to deallocate").next().unwrap_or_default();
        let text = "Make its requests, selectors and tolerations fit a node, or add a node that fits:";
        let message = format!("fits no node: {}{}", said.trim_end_matches('.'), demands(model, pod, said));
        Some(Step::root("Unschedulable", message, run(text, "kubectl describe nodes".into())))
    } else {
        let message = format!("has not been looked at by the scheduler {}", pod.at("spec.schedulerName").str());
        Some(Step::root(
            "ControllerPending",
            message,
            say("If that lasts, check that a scheduler of that name is running."),
        ))
    }
}

pub(crate) fn lacks_host_port(pod: &Object) -> bool {
    pod.condition("PodScheduled")["message"].str().contains("free ports")
}

fn host_ports(pod: &Object) -> impl Iterator<Item = (i64, &str)> {
    let ports = all_containers(&pod["spec"]).flat_map(|container| container["ports"].items());
    ports.map(|it| (it["hostPort"].int(), it["protocol"].str())).filter(|(number, _)| *number > 0)
}

/// What the Pod asks for, of that which the scheduler's message speaks of.
fn demands(model: &Model, pod: &Object, said: &str) -> String {
    let mut demands = Vec::new();
    let selector = pod.at("spec.nodeSelector").map();
    let is_met = |node: &Object| selector.iter().all(|(key, value)| node.meta().label(key) == value.as_str());
    if !selector.is_empty()
        && said.contains("selector")
        && model.covers(&NODES, "")
        && !model.list(&NODES, "").any(is_met)
    {
        demands.push(format!("no node has its nodeSelector {}", Selector::from_map(selector)));
    }
    for port in host_ports(pod).filter(|_| lacks_host_port(pod)) {
        let mut placed = model.list(&PODS, "").filter(|it| it.at("spec.nodeName").is_set() && !is_spent(it));
        let holder = placed.find(|it| host_ports(it).any(|held| held == port)).map(|it| top_workload(model, it));
        demands.extend(
            holder.map(|it| format!("{} in namespace {} has the host port {}", it.id(), it.namespace(), port.0)),
        );
    }
    demands.iter().map(|demand| format!("; {demand}")).collect()
}

fn dead_node<'a>(model: &Model, name: &str) -> Option<Step<'a>> {
    let Some(node) = model.named(&NODES, "", name) else {
        let advice = run("Remove its nodeName, or name a node that exists:", "kubectl get nodes".into());
        let step = Step::root("MissingNode", format!("is on node {name}, which does not exist"), advice);
        return model.covers(&NODES, "").then_some(step);
    };
    let ready = node.condition("Ready");
    (ready["status"] != "True").then(|| {
        let message = format!("is on node {name}, which is not ready{}", saying(Some(ready)));
        Step::root("DeadNode", message, describing("Bring the node back, or delete it if it is gone for good:", node))
    })
}

fn closed_gates<'a>(pod: &Object) -> Option<Step<'a>> {
    let gates = pod.at("spec.readinessGates").items().iter().map(|gate| gate["conditionType"].str());
    let closed: Vec<_> = gates.filter(|gate| pod.condition(gate)["status"] != "True").collect();
    (!closed.is_empty() && pod.at("status.phase") == "Running").then(|| {
        let advice = say("Check the controller that is to set that condition, such as a load balancer's.");
        Step::root("ReadinessGate", format!("is held by the readiness gate {}", listed(closed)), advice)
    })
}
