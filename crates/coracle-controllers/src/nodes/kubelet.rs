//! Plays the kubelet of every simulated node. Unless told otherwise, Pods start at once, and stop at once.

mod announcements;

use std::time::Duration;

use coracle_object::resources::{CONFIG_MAPS, NODES, PODS};
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, Str, Value, conditions};
use rustc_hash::FxHashMap;

use super::addresses::Addresses;
use super::behaviour::{ImageRule, Script};
use super::containers::{Stop, TERMINATED};
use super::failure::has_failed;
use super::pod_status;
use super::simulated::{is_simulated, kubelet_spec};
use super::stopwatch::Stopwatch;
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::pod::Pod;

pub static SPEC: Spec = kubelet_spec(|config| {
    Box::new(Kubelet { addresses: Addresses::outside(&config.cluster_cidr), ..Kubelet::default() })
});

#[derive(Default)]
struct Kubelet {
    addresses: Addresses,
    rules: Vec<ImageRule>,
    /// By UID, and only for Pods that have a script.
    memories: FxHashMap<Str, Memory>,
}

/// What a status cannot hold. Losing it costs a repeated Event, and a timer that is up to a second out.
#[derive(Default)]
struct Memory {
    /// Of the second at which the Pod was first seen, or first seen stopping.
    fraction: Option<Duration>,
    is_stopping: bool,
    problems: Vec<String>,
}

/// The Pod's node, if that is simulated and is not down.
fn working_node<'a>(pod: &Item, cluster: &'a Cluster) -> Option<&'a Item> {
    let node = cluster.named(&NODES, Pod(pod).node());
    node.filter(|node| is_simulated(node) && conditions::is_true(&node["status"], "Ready") && !has_failed(node))
}

/// As a kubelet's messages name a Pod.
pub fn full_name(pod: &Item) -> String {
    format!("{}_{}({})", pod.name(), pod.namespace(), pod.uid)
}

impl Controller for Kubelet {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&NODES) && is_simulated(item) && change.touches(&["status.conditions", "metadata.annotations"]) {
            context.cluster.pods_on(item.name()).for_each(|pod| queue.add(&pod.key));
        } else if change.is(&CONFIG_MAPS) && ImageRule::are_stored_at(&item.key) {
            let rules = ImageRule::load(change.new.map_or(Value::null(), |new| new));
            self.rules = rules.inspect_err(|problem| tracing::warn!("{problem}")).unwrap_or_default();
            context.cluster.all(&PODS).filter(|pod| Pod(pod).is_bound()).for_each(|pod| queue.add(&pod.key));
        } else if change.is(&PODS) && Pod(item).is_bound() {
            if change.touches(&["status.podIP"]) {
                change.old.inspect(|old| self.addresses.mark(old["status"]["podIP"].str(), false));
                change.new.inspect(|new| self.addresses.mark(new["status"]["podIP"].str(), true));
            }
            match change.new {
                Some(_) => queue.add(&item.key),
                None => drop(self.memories.remove(&item.uid)),
            }
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(pod) = context.cluster.get(&PODS, key) else { return };
        let Some(node) = working_node(pod, context.cluster) else { return };
        if Pod(pod).is_finished() {
            return finish_deletion(pod, plan);
        }
        let deadline = pod["status"]["startTime"].time().zip(pod["spec"]["activeDeadlineSeconds"].as_int());
        let overdue = !pod.is_terminating()
            && deadline.is_some_and(|(start, seconds)| plan.has_reached(add_seconds(start, seconds), context.now));
        let stop = deletion(pod).or(overdue.then_some(Stop { since: Value::Null, grace: None, code: TERMINATED }));
        let mut status = self.next_status(pod, stop.as_ref(), context.now, plan);
        if overdue {
            status.set("phase", "Failed");
            status.set("reason", "DeadlineExceeded");
            status.set("message", "Pod was active on the node longer than the specified deadline");
        }
        if pod.is_terminating() && matches!(status["phase"].str(), "Succeeded" | "Failed") {
            // Without a finalizer the Pod is gone before anyone could read how it ended.
            plan.extend((!pod.meta().finalizers().is_empty()).then(|| Action::update_status(pod, status)));
            return finish_deletion(pod, plan);
        }
        if status["podIP"].is_null() {
            let internal = node["status"]["addresses"].items().iter().find(|address| address["type"] == "InternalIP");
            let host = internal.map_or("127.0.0.1", |address| address["address"].str());
            let own = (!pod["spec"]["hostNetwork"].bool()).then(|| self.addresses.next().to_string());
            pod_status::set_addresses(&mut status, host, own.as_deref().unwrap_or(host));
        }
        plan.report(pod, status);
    }
}

impl Kubelet {
    fn next_status(&mut self, pod: &Item, stop: Option<&Stop>, now: Timestamp, plan: &mut Plan) -> Value {
        let (script, mut blank) = (Script::of(pod, &self.rules), Memory::default());
        let memory = if script.is_empty() { &mut blank } else { self.memories.entry(pod.uid.clone()).or_default() };
        if !script.is_empty() {
            announcements::problems(pod, &mut memory.problems, plan);
        }
        if stop.is_some() && !std::mem::replace(&mut memory.is_stopping, true) {
            memory.fraction = None;
            announcements::stopping(pod, plan);
        }
        let fraction = *memory.fraction.get_or_insert(Duration::new(0, now.subsec_nanosecond().unsigned_abs()));
        let status = pod_status::status(pod, &script, stop, &mut Stopwatch { now, fraction, plan });
        announcements::changes(pod, &script, &status, plan);
        status
    }
}

fn deletion(pod: &Item) -> Option<Stop> {
    let grace = pod.meta().deletion_grace_seconds().unwrap_or_default().max(0);
    let since = add_seconds(pod.meta().deletion_timestamp()?, -grace).into();
    Some(Stop { since, grace: Some(Duration::from_secs(grace.unsigned_abs())), code: TERMINATED })
}

fn finish_deletion(pod: &Item, plan: &mut Plan) {
    if pod.is_terminating() && pod.meta().deletion_grace_seconds() != Some(0) {
        plan.then().add(Action::force_delete(pod));
    }
}
