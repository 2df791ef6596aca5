//! The conditions that a kubelet keeps on a Pod.

use coracle_object::text::quote;
use coracle_object::time::Timestamp;
use coracle_object::{Value, conditions};

use super::{Member, is_in_the_way};
use crate::cluster::Item;
use crate::nodes::containers::Role;

/// `status` already has its phase.
pub(super) fn set_conditions(pod: &Item, members: &[Member], has_sandbox: bool, status: &mut Value, now: Timestamp) {
    let names = |is_named: fn(&Member) -> bool| {
        let named = members.iter().filter(|member| is_named(member));
        named.map(|(_, status)| status["name"].str()).collect::<Vec<_>>().join(" ")
    };
    let incomplete = names(is_in_the_way);
    let unready =
        names(|(container, status)| matches!(container.role, Role::Main | Role::Sidecar) && !status["ready"].bool());
    let ended = match status["phase"].str() {
        "Succeeded" => "PodCompleted",
        "Failed" => "PodFailed",
        _ => "",
    };
    let initialized = if incomplete.is_empty() {
        conditions::new("Initialized", true, if ended == "PodCompleted" { ended } else { "" }, "")
    } else {
        let message = format!("containers with incomplete status: [{incomplete}]");
        conditions::new("Initialized", false, "ContainersNotInitialized", &message)
    };
    let containers_ready = |kind| match ended.is_empty() && !unready.is_empty() {
        true => {
            conditions::new(kind, false, "ContainersNotReady", &format!("containers with unready status: [{unready}]"))
        }
        false => conditions::new(kind, ended.is_empty(), ended, ""),
    };
    let closed_gates = closed_gates(pod);
    let ready = match ended.is_empty() && unready.is_empty() && !closed_gates.is_empty() {
        true => conditions::new("Ready", false, "ReadinessGatesNotReady", &closed_gates),
        false => containers_ready("Ready"),
    };
    // A kubelet lists its own conditions after those of others, and `PodScheduled` last.
    let scheduled = conditions::find(&pod["status"], "PodScheduled");
    conditions::remove(status, "PodScheduled");
    let has_sandbox = conditions::new("PodReadyToStartContainers", has_sandbox && ended.is_empty(), "", "");
    for condition in [has_sandbox, initialized, ready, containers_ready("ContainersReady")] {
        conditions::set_on_pod(status, condition, pod.meta().generation(), now);
    }
    status["conditions"].items_mut().extend(scheduled.is_set().then(|| scheduled.clone()));
    conditions::set_on_pod(status, conditions::new("PodScheduled", true, "", ""), pod.meta().generation(), now);
}

fn closed_gates(pod: &Item) -> String {
    let problem = |gate: &Value| {
        let kind = gate["conditionType"].str();
        match conditions::find(&pod["status"], kind)["status"].as_str() {
            Some("True") => None,
            Some(other) => {
                Some(format!("the status of pod readiness gate {} is not \"True\", but {other}", quote(kind)))
            }
            None => Some(format!("corresponding condition of pod readiness gate {} does not exist.", quote(kind))),
        }
    };
    pod["spec"]["readinessGates"].items().iter().filter_map(problem).collect::<Vec<_>>().join(", ")
}
