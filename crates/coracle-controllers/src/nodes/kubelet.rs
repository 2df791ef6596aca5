//! Plays the kubelet of every simulated node.
//!
//! A Pod goes through a kubelet's stages: it is admitted, its volumes are attached and mounted, and its containers are
//! made. `coracle-kubelet` says what would be refused at each. Unless one refuses or a Pod is told otherwise, it
//! starts at once and stops at once. A container that a program stands for is really run: see `programs`.

mod admission;
mod announcements;
mod assumptions;
mod copied;
mod lookup;
mod missing;

use std::time::Duration;

use coracle_kubelet::{Refusal, Report, device_refusal, mount_refusals, sandbox_refusal};
use coracle_object::resources::{CONFIG_MAPS, CSI_DRIVERS, CSI_NODES, NODES, PODS, PVCS, PVS, RESOURCE_CLAIMS};
use coracle_object::time::add_seconds;
use coracle_object::{Key, Str, Value, conditions, value};
use rustc_hash::FxHashMap;

use self::admission::Admitted;
use self::copied::CopiedPods;
use self::lookup::Lookup;
use self::missing::MissingObjects;
use super::addresses::Addresses;
use super::behaviour::{Ending, ImageRule, Script};
use super::containers::{Stop, TERMINATED};
use super::failure::has_failed;
use super::pod_status::{self, Circumstances};
use super::programs::Programs;
use super::simulated::{is_simulated, kubelet_spec};
use super::stopwatch::Stopwatch;
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::pod::Pod;

pub static SPEC: Spec = kubelet_spec(|config| {
    let addresses = Addresses::outside(&config.cluster_cidr);
    let programs = Programs::new(config.runtime.clone());
    let copied = config.original.is_some().then(CopiedPods::default);
    Box::new(Kubelet { addresses, programs, copied, assume_nothing: config.assume_nothing, ..Kubelet::default() })
});

#[derive(Default)]
struct Kubelet {
    addresses: Addresses,
    rules: Vec<ImageRule>,
    assume_nothing: bool,
    admitted: Admitted,
    missing: MissingObjects,
    programs: Programs,
    copied: Option<CopiedPods>,
    /// The Pods that have no sandbox yet, with what was last said to be in their way.
    blocked: FxHashMap<Key, Vec<Refusal>>,
    /// By UID, and only for Pods that have a script or a program.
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

fn has_sandbox(pod: &Item) -> bool {
    conditions::is_true(&pod["status"], "PodReadyToStartContainers")
}

impl Controller for Kubelet {
    /// Only programs are started for them.
    fn acts_on_copies(&self) -> bool {
        true
    }

    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        self.copied.iter_mut().for_each(|copied| copied.observe(change, context.cluster, queue));
        self.missing.observe(change, context.now, queue);
        if change.is(&NODES) && is_simulated(item) && change.touches(&["status.conditions", "metadata.annotations"]) {
            context.cluster.pods_on(item.name()).for_each(|pod| queue.add(&pod.key));
        } else if change.is(&CONFIG_MAPS) && ImageRule::are_stored_at(&item.key) {
            let rules = ImageRule::load(change.new.map_or(Value::null(), |new| new));
            self.rules = rules.inspect_err(|problem| tracing::warn!("{problem}")).unwrap_or_default();
            context.cluster.all(&PODS).filter(|pod| Pod(pod).is_bound()).for_each(|pod| queue.add(&pod.key));
        } else if change.is(&PODS) && Pod(item).is_bound() {
            self.observe_pod(change, context.cluster, queue);
        } else if change.is(&PVCS) {
            self.wake_users(&item.key, context.cluster, queue);
        } else if change.is(&PVS) {
            let claim = &item["spec"]["claimRef"];
            self.wake_users(&Key::new(claim["namespace"].str(), claim["name"].str()), context.cluster, queue);
        } else if change.is(&RESOURCE_CLAIMS) {
            context.cluster.pods_with_devices_of(&item.key).for_each(|pod| queue.add(&pod.key));
        } else if change.is(&CSI_DRIVERS) || change.is(&CSI_NODES) {
            self.blocked.keys().for_each(|key| queue.add(key));
        }
    }

    fn hear(&mut self, report: &mut Option<Report>, queue: &mut Queue) {
        if let Some(report) = report.take() {
            queue.add(&report.pod);
            self.programs.hear(report);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        let Some(pod) = cluster.get(&PODS, key) else { return self.missing.plan(key, context, plan) };
        let Some(node) = working_node(pod, cluster) else {
            // Programs die with their node.
            return self.programs.give_orders(pod, Value::null(), None, context.now, plan);
        };
        let has_programs = self.programs.runs_any_of(pod);
        if !has_programs && self.copied.as_mut().is_some_and(|copied| copied.holds(pod, context.now, plan)) {
            return;
        }
        if Pod(pod).is_finished() {
            return finish_deletion(pod, plan);
        }
        if let Err(refusal) = self.admitted.admit(pod, node) {
            return reject(pod, &refusal, context, plan);
        }
        let deadline = pod["status"]["startTime"].time().zip(pod["spec"]["activeDeadlineSeconds"].as_int());
        let overdue = !pod.is_terminating()
            && deadline.is_some_and(|(start, seconds)| plan.has_reached(add_seconds(start, seconds), context.now));
        let is_over = has_programs && pod_status::has_run_its_course(pod);
        let stop = deletion(pod).or(overdue.then_some(Stop::now(TERMINATED))).or(is_over.then_some(Stop::now(0)));
        let Some(mut status) = self.next_status(pod, stop.as_ref(), context, plan) else { return };
        self.programs.give_orders(pod, &status, stop.as_ref(), context.now, plan);
        if overdue && !pod_status::runs_any_container(&status) {
            status.set("phase", "Failed");
            status.set("reason", "DeadlineExceeded");
            status.set("message", "Pod was active on the node longer than the specified deadline");
        }
        if pod.is_terminating() && matches!(status["phase"].str(), "Succeeded" | "Failed") {
            // Without a finalizer a simulated Pod is gone before anyone could read how it ended.
            let is_worth_telling = has_programs || !pod.meta().finalizers().is_empty();
            plan.then().extend(is_worth_telling.then(|| Action::update_status(pod, status)));
            return finish_deletion(pod, plan);
        }
        if self.copied.is_some() && !self.assume_nothing && pod["status"]["startTime"].is_null() {
            assumptions::about_copy(pod, &mut status, context.now, plan);
        }
        if status["podIP"].is_null() {
            self.give_addresses(pod, node, &mut status);
        }
        plan.report(pod, status);
    }
}

impl Kubelet {
    fn observe_pod(&mut self, change: &Change, cluster: &Cluster, queue: &mut Queue) {
        let pod = change.item;
        if change.touches(&["status.podIPs"]) {
            change.old.inspect(|old| self.addresses.mark(old, false));
            change.new.inspect(|new| self.addresses.mark(new, true));
        }
        self.admitted.observe(change);
        if change.new.is_none() || Pod(pod).is_finished() {
            self.blocked.remove(&pod.key);
            self.missing.forget(pod);
            Pod(pod).claims().for_each(|claim| self.wake_users(&pod.sibling(&claim), cluster, queue));
        }
        match change.new {
            Some(_) => queue.add(&pod.key),
            None => {
                self.memories.remove(&pod.uid);
                self.programs.forget(pod);
            }
        }
    }

    fn wake_users(&self, claim: &Key, cluster: &Cluster, queue: &mut Queue) {
        if !self.blocked.is_empty() {
            let waiting = cluster.pods_claiming(claim).filter(|pod| self.blocked.contains_key(&pod.key));
            waiting.for_each(|pod| queue.add(&pod.key));
        }
    }

    /// `None` while it is not yet known whether something that the Pod misses is taken as made.
    fn next_status(&mut self, pod: &Item, stop: Option<&Stop>, context: &Context, plan: &mut Plan) -> Option<Value> {
        let (cluster, now) = (context.cluster, context.now);
        let mut lookup = Lookup::new(pod, cluster, self.assume_nothing);
        // A program would find nothing in a Secret that is only taken as made.
        let has_programs = self.programs.runs_any_of(pod);
        if stop.is_none() {
            lookup.assumed = self.missing.assumed(pod, &lookup, !has_programs, plan)?;
        }
        let has_sandbox = has_sandbox(pod) || (stop.is_none() && self.make_sandbox(pod, &lookup, context, plan));

        let (script, mut blank) = (Script::of(pod, &self.rules), Memory::default());
        let is_plain = script.is_empty() && !has_programs;
        let memory = if is_plain { &mut blank } else { self.memories.entry(pod.uid.clone()).or_default() };
        if !script.is_empty() {
            announcements::problems(pod, &mut memory.problems, plan);
        }
        if stop.is_some() && !std::mem::replace(&mut memory.is_stopping, true) {
            memory.fraction = None;
            announcements::stopping(pod, plan);
        }
        let fraction = *memory.fraction.get_or_insert(Duration::new(0, now.subsec_nanosecond().unsigned_abs()));
        let hook = assumptions::untold_hook(pod, &script, &self.programs, cluster);
        let awaited_end = Ending::quick((self.assume_nothing && hook.is_some()).into());
        let programs = &self.programs;
        let given = Circumstances { script: &script, objects: &lookup, has_sandbox, awaited_end, stop, programs };
        let status = pod_status::status(pod, &given, &mut Stopwatch { now, fraction, plan });
        announcements::changes(pod, &script, &status, plan);
        if stop.is_none() {
            assumptions::about_run(pod, hook, &status, self.assume_nothing, now, plan);
        }
        Some(status)
    }

    /// Whether nothing is in the way. What is, is announced once.
    fn make_sandbox(&mut self, pod: &Item, lookup: &Lookup, context: &Context, plan: &mut Plan) -> bool {
        let mut obstacles = self.admitted.attach(pod, context.cluster);
        obstacles.extend(mount_refusals(pod, lookup));
        if obstacles.is_empty() {
            obstacles.extend(device_refusal(pod, lookup).or_else(|| sandbox_refusal(pod)));
        }
        let known = self.blocked.remove(&pod.key).unwrap_or_default();
        obstacles.iter().filter(|it| !known.contains(it)).for_each(|it| plan.event(announcements::refusal(pod, it)));
        if !obstacles.is_empty() {
            self.blocked.insert(pod.key.clone(), obstacles);
            return false;
        }
        announcements::pull_secrets(pod, context.cluster, plan);
        if !self.assume_nothing {
            assumptions::about_volumes(pod, lookup, context, plan);
        }
        true
    }

    fn give_addresses(&mut self, pod: &Item, node: &Item, status: &mut Value) {
        let host = self.addresses.of_node(node);
        pod_status::set_addresses(status, "hostIP", &host);
        if pod["spec"]["hostNetwork"].bool() {
            pod_status::set_addresses(status, "podIP", &host);
        } else if !self.blocked.contains_key(&pod.key) {
            pod_status::set_addresses(status, "podIP", &self.addresses.next());
        }
    }
}

fn reject(pod: &Item, refusal: &Refusal, context: &Context, plan: &mut Plan) {
    let status = value!({
        "phase": "Failed",
        "reason": &refusal.reason,
        "message": format!("Pod was rejected: {}", refusal.message),
        "qosClass": &pod["status"]["qosClass"],
        "observedGeneration": &pod["metadata"]["generation"],
        "startTime": context.now,
    });
    plan.report(pod, status);
    plan.event_once_reported(announcements::refusal(pod, refusal));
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
