//! The status that a kubelet would report for a Pod whose containers do as they are told.

use coracle_object::text::quote;
use coracle_object::time::Timestamp;
use coracle_object::{Value, value};
use rustc_hash::FxHashMap;

use super::containers::{self, Activity};
use crate::cluster::Item;
use crate::conditions;
use crate::pod::is_sidecar;

/// The lists of containers in a spec, and of their statuses.
pub const CONTAINER_LISTS: [(&str, &str); 3] = [
    ("initContainers", "initContainerStatuses"),
    ("containers", "containerStatuses"),
    ("ephemeralContainers", "ephemeralContainerStatuses"),
];

/// The statuses in a list, by the name of their container.
pub fn by_name(statuses: &Value) -> FxHashMap<&str, &Value> {
    statuses.items().iter().map(|status| (status["name"].str(), status)).collect()
}

pub fn set_addresses(status: &mut Value, host: &str, pod: &str) {
    for (one, all, address) in [("hostIP", "hostIPs", host), ("podIP", "podIPs", pod)] {
        status.set(one, address);
        status.set(all, value!([{ "ip": address }]));
    }
}

/// The Pod's status with its main containers doing `activity`. What is already so stays as it is.
pub fn status(pod: &Item, activity: Activity, now: Timestamp) -> Value {
    let (mut status, time) = (pod["status"].clone(), Value::from(now));
    let phase = match activity {
        Activity::Running => "Running",
        Activity::Exited(0) => "Succeeded",
        Activity::Exited(_) => "Failed",
    };
    status.set("phase", phase);
    status.set("observedGeneration", &pod["metadata"]["generation"]);
    status.set_default("startTime", &time);
    for (list, statuses) in CONTAINER_LISTS {
        let previous = by_name(&pod["status"][statuses]);
        let one = |container: &Value| {
            let prepares = list == "initContainers" && !is_sidecar(container);
            let previous = previous.get(container["name"].str()).copied().unwrap_or(Value::null());
            let activity = if prepares { Activity::Exited(0) } else { activity };
            let mut status = containers::status(&pod.uid, container, previous, activity, &time);
            // An init container counts as ready once it has succeeded, and an ephemeral one never does.
            if list != "containers" && !is_sidecar(container) {
                status.set("ready", prepares);
            }
            status
        };
        let mut all: Vec<_> = pod["spec"][list].items().iter().map(one).collect();
        if list == "containers" {
            all.sort_by(|a, b| a["name"].total_cmp(&b["name"]));
        }
        status.set(statuses, (!all.is_empty()).then_some(all));
    }

    let running = activity == Activity::Running;
    let ended = match activity {
        Activity::Running => "",
        Activity::Exited(0) => "PodCompleted",
        Activity::Exited(_) => "PodFailed",
    };
    let closed_gates = closed_gates(pod);
    let ready = match running && !closed_gates.is_empty() {
        true => conditions::new("Ready", false, "ReadinessGatesNotReady", &closed_gates),
        false => conditions::new("Ready", running, ended, ""),
    };
    // A kubelet lists its own conditions after those of others, and `PodScheduled` last.
    let scheduled = conditions::find(&pod["status"], "PodScheduled");
    conditions::remove(&mut status, "PodScheduled");
    for condition in [
        conditions::new("PodReadyToStartContainers", running, "", ""),
        conditions::new("Initialized", true, if activity == Activity::Exited(0) { ended } else { "" }, ""),
        ready,
        conditions::new("ContainersReady", running, ended, ""),
    ] {
        conditions::set_on_pod(&mut status, condition, pod.meta().generation(), now);
    }
    status["conditions"].items_mut().extend(scheduled.is_set().then(|| scheduled.clone()));
    conditions::set_on_pod(&mut status, conditions::new("PodScheduled", true, "", ""), pod.meta().generation(), now);
    status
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
