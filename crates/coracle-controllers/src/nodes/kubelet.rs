//! Plays the kubelet of every simulated node: Pods start at once, and stop at once when they are told to.

use coracle_object::text::quote;
use coracle_object::time::add_seconds;
use coracle_object::{Key, Value};

use super::addresses::Addresses;
use super::containers::Activity;
use super::pod_status::{self, CONTAINER_LISTS, by_name};
use super::simulated::{is_simulated, kubelet_spec};
use crate::cluster::{Change, Cluster, Item};
use crate::conditions;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Note;
use crate::pod::Pod;
use coracle_object::resources::{NODES, PODS};

/// The exit code of a process that SIGTERM ended.
const TERMINATED: i64 = 143;

pub static SPEC: Spec = kubelet_spec(|_| Box::<Kubelet>::default());

#[derive(Default)]
struct Kubelet {
    addresses: Addresses,
}

/// The Pod's node, if that is simulated and is not reported as down.
fn working_node<'a>(pod: &Item, cluster: &'a Cluster) -> Option<&'a Item> {
    cluster
        .named(&NODES, Pod(pod).node())
        .filter(|node| is_simulated(node) && conditions::is_true(&node["status"], "Ready"))
}

impl Controller for Kubelet {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&NODES) && is_simulated(item) && change.touches(&["status.conditions"]) {
            context.cluster.pods_on(item.name()).for_each(|pod| queue.add(&pod.key));
        } else if change.is(&PODS) && Pod(item).is_bound() {
            if change.touches(&["status.podIP"]) {
                change.old.inspect(|old| self.addresses.mark(old["status"]["podIP"].str(), false));
                change.new.inspect(|new| self.addresses.mark(new["status"]["podIP"].str(), true));
            }
            if change.new.is_some() {
                queue.add(&item.key);
            }
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(pod) = context.cluster.get(&PODS, key) else { return };
        let Some(node) = working_node(pod, context.cluster) else { return };
        if pod.is_terminating() {
            return stop(pod, context, plan);
        } else if Pod(pod).is_finished() {
            return;
        }
        let deadline = pod["status"]["startTime"].time().zip(pod["spec"]["activeDeadlineSeconds"].as_int());
        let overdue =
            deadline.is_some_and(|(start, seconds)| plan.has_reached(add_seconds(start, seconds), context.now));
        let activity = match Pod(pod).phase() {
            _ if overdue => Activity::Exited(TERMINATED),
            "Running" if runs_to_completion(pod) => Activity::Exited(0),
            _ => Activity::Running,
        };
        let mut status = pod_status::status(pod, activity, context.now);
        if overdue {
            status.set("reason", "DeadlineExceeded");
            status.set("message", "Pod was active on the node longer than the specified deadline");
        }
        if status["podIP"].is_null() {
            let internal = node["status"]["addresses"].items().iter().find(|address| address["type"] == "InternalIP");
            let host = internal.map_or("127.0.0.1", |address| address["address"].str());
            let own = (!pod["spec"]["hostNetwork"].bool()).then(|| self.addresses.next().to_string());
            pod_status::set_addresses(&mut status, host, own.as_deref().unwrap_or(host));
        }
        if context.failure.is_none() && status != pod["status"] {
            announce(pod, &status, plan);
        }
        plan.report(pod, status);
    }
}

/// Nothing says what a container does, so only the Pods that something waits for are taken to end.
fn runs_to_completion(pod: &Item) -> bool {
    let meta = pod.meta();
    pod["spec"]["restartPolicy"] != "Always"
        && (meta.controller().is_some_and(|owner| owner.kind() == "Job") || meta.annotation("helm.sh/hook").is_some())
}

fn stop(pod: &Item, context: &Context, plan: &mut Plan) {
    if !Pod(pod).is_finished() {
        let status = pod_status::status(pod, Activity::Exited(TERMINATED), context.now);
        announce(pod, &status, plan);
        // Without a finalizer the Pod is gone before anyone could read how it ended.
        plan.extend((!pod.meta().finalizers().is_empty()).then(|| Action::update_status(pod, status)));
    }
    if pod.meta().deletion_grace_seconds() != Some(0) {
        plan.then().add(Action::force_delete(pod));
    }
}

/// The Events for the containers that start or are stopped on the way to `status`.
fn announce(pod: &Item, status: &Value, plan: &mut Plan) {
    for (list, statuses) in CONTAINER_LISTS {
        let previous = by_name(&pod["status"][statuses]);
        for after in status[statuses].items() {
            let name = after["name"].str();
            let before = previous.get(name).copied().unwrap_or(Value::null());
            let mut note = |reason, message| {
                plan.note(
                    Note::normal(pod, reason, message)
                        .on_node(Pod(pod).node(), format!("spec.{list}{{{name}}}").into()),
                );
            };
            if before["state"]["running"].is_set() && after["state"]["terminated"]["exitCode"].int() == TERMINATED {
                note("Killing", format!("Stopping container {name}"));
            } else if before["containerID"] != after["containerID"] && !pod.is_terminating() {
                note("Pulled", format!("Container image {} already present on machine", quote(after["image"].str())));
                note("Created", format!("Created container: {name}"));
                note("Started", format!("Started container {name}"));
            }
        }
    }
}
