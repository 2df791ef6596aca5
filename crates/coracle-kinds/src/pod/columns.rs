//! What `kubectl get` shows of Pods and PodTemplates.

use coracle_object::pods::has_finished;
use coracle_object::time::Timestamp;
use coracle_object::{Value, conditions, value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::is_sidecar;
use crate::table::{AGE, Column, NAME, human_duration, labels_cell, of_containers, or_none};

pub(super) const OF_POD: &[Column] = &[
    NAME,
    Column::string("Ready", "Ready containers, out of all that keep running.", |pod, _| {
        let summary = Summary::of(pod);
        format!("{}/{}", summary.ready, summary.total).into()
    }),
    Column::string("Status", "The state of the containers, in a word.", |pod, _| Summary::of(pod).status.into()),
    Column::string("Restarts", "How often containers have restarted, and when last.", restarts),
    AGE,
    Column::string("IP", "The Pod's first address.", |pod, _| or_none(pod["status"]["podIP"].str())).wide(),
    Column::string("Node", "The node that the Pod is bound to.", |pod, _| or_none(pod["spec"]["nodeName"].str()))
        .wide(),
    Column::string("Nominated Node", "The node where room is being made for the Pod.", |pod, _| {
        or_none(pod["status"]["nominatedNodeName"].str())
    })
    .wide(),
    Column::string("Readiness Gates", "Extra conditions for readiness that hold, out of all.", readiness_gates).wide(),
];

pub(super) const OF_TEMPLATE: &[Column] = &[
    NAME,
    Column::string("Containers", "The containers' names.", |object, _| of_containers(object, "name")),
    Column::string("Images", "The containers' images.", |object, _| of_containers(object, "image")),
    Column::string("Pod Labels", "The labels that Pods would get.", |object, _| {
        labels_cell(object.at("template.metadata.labels"))
    }),
];

pub(super) fn row_conditions(pod: &Value) -> Value {
    let phase = pod["status"]["phase"].str();
    let message = match phase {
        "Succeeded" => "The pod has completed successfully.",
        "Failed" => "The pod failed.",
        _ => return Value::Null,
    };
    value!([{ "type": "Completed", "status": "True", "reason": phase, "message": message }])
}

fn readiness_gates(pod: &Value, _: Timestamp) -> Value {
    let gates = pod["spec"]["readinessGates"].items();
    let first: FxHashMap<_, _> = pod["status"]["conditions"]
        .items()
        .iter()
        .rev()
        .map(|found| (found["type"].str(), found["status"].str()))
        .collect();
    let open = gates.iter().filter(|gate| first.get(gate["conditionType"].str()) == Some(&"True")).count();
    or_none(if gates.is_empty() { String::new() } else { format!("{open}/{}", gates.len()) })
}

fn restarts(pod: &Value, now: Timestamp) -> Value {
    let counted = Summary::of(pod).counted;
    let count: i64 = counted.iter().map(|status| status["restartCount"].int()).sum();
    match counted.iter().filter_map(|status| status.at("lastState.terminated.finishedAt").time()).max() {
        Some(last) if count != 0 => {
            format!("{count} ({} ago)", human_duration(now.duration_since(last).as_secs())).into()
        }
        _ => count.to_string().into(),
    }
}

struct Summary<'a> {
    status: String,
    ready: usize,
    total: usize,
    /// The statuses of the containers whose restarts matter at this stage.
    counted: Vec<&'a Value>,
}

impl<'a> Summary<'a> {
    fn of(pod: &'a Value) -> Summary<'a> {
        let (spec, status) = (&pod["spec"], &pod["status"]);
        let sidecars = spec["initContainers"].items().iter().filter(|container| is_sidecar(container));
        let sidecars: FxHashSet<_> = sidecars.map(|container| container["name"].str()).collect();
        let gated = pod["status"]["conditions"]
            .items()
            .iter()
            .any(|found| found["type"] == "PodScheduled" && found["reason"] == "SchedulingGated");
        let word = if gated { "SchedulingGated" } else { status["reason"].as_str().unwrap_or(status["phase"].str()) };
        let total = spec["containers"].items().len() + sidecars.len();
        let mut summary = Summary { status: word.to_owned(), ready: 0, total, counted: Vec::new() };
        if summary.read_init_containers(pod, &sidecars)
            || conditions::find(&pod["status"], "Initialized")["status"] == "True"
        {
            summary.counted.retain(|status| sidecars.contains(status["name"].str()));
            summary.read_containers(pod);
        }
        if pod.meta().is_terminating() && status["reason"] == "NodeLost" {
            summary.status = "Unknown".to_owned();
        } else if pod.meta().is_terminating() && !has_finished(pod) {
            summary.status = "Terminating".to_owned();
        }
        summary
    }

    /// Returns whether the Pod has got past them all.
    fn read_init_containers(&mut self, pod: &'a Value, sidecars: &FxHashSet<&str>) -> bool {
        for (index, container) in pod["status"]["initContainerStatuses"].items().iter().enumerate() {
            self.counted.push(container);
            let (end, waiting) = (&container["state"]["terminated"], container["state"]["waiting"]["reason"].str());
            if end.is_set() && end["exitCode"].int() == 0 {
                continue;
            }
            if sidecars.contains(container["name"].str()) && container["started"].bool() {
                self.ready += usize::from(container["ready"].bool());
                continue;
            }
            self.status = match waiting {
                _ if end.is_set() => format!("Init:{}", ending(end)),
                "" | "PodInitializing" => format!("Init:{index}/{}", pod["spec"]["initContainers"].items().len()),
                reason => format!("Init:{reason}"),
            };
            return false;
        }
        true
    }

    /// The first container with something to say has the last word.
    fn read_containers(&mut self, pod: &'a Value) {
        let (mut running, mut failure) = (0, None);
        for container in pod["status"]["containerStatuses"].items().iter().rev() {
            self.counted.push(container);
            let state = &container["state"];
            if let Some(reason) = state["waiting"]["reason"].as_str() {
                self.status = reason.to_owned();
            } else if state["terminated"].is_set() {
                self.status = ending(&state["terminated"]);
                failure = (state["terminated"]["exitCode"].int() != 0).then(|| self.status.clone()).or(failure);
            } else if container["ready"].bool() && state["running"].is_set() {
                running += 1;
            }
        }
        self.ready += running;
        if self.status == "Completed" {
            self.status = match failure {
                _ if running > 0 && conditions::any_is_true(&pod["status"], "Ready") => "Running".to_owned(),
                Some(failure) => failure,
                None => if running > 0 { "NotReady" } else { "Completed" }.to_owned(),
            };
        }
    }
}

fn ending(terminated: &Value) -> String {
    match (terminated["reason"].str(), terminated["signal"].int()) {
        ("", 0) => format!("ExitCode:{}", terminated["exitCode"].int()),
        ("", signal) => format!("Signal:{signal}"),
        (reason, _) => reason.to_owned(),
    }
}
