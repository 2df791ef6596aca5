//! The containers that are really run: what their runtime has reported, and what it is told.

use std::time::Duration;

use coracle_kubelet::{Exit, News, Order, Orders, PROGRAM_PREFIX, Probe, Report, Runtime, is_starved, unknown_port};
use coracle_object::pods::all_containers;
use coracle_object::time::Timestamp;
use coracle_object::{Str, Value};
use rustc_hash::FxHashMap;

use super::containers::Stop;
use super::pod_status::{CONTAINER_LISTS, by_name};
use crate::cluster::Item;
use crate::engine::{Plan, Question};
use crate::events::Event;
use crate::pod::{Pod, is_sidecar};

#[derive(Default)]
pub struct Programs {
    runtime: Option<Runtime>,
    /// By UID.
    pods: FxHashMap<Str, Record>,
}

#[derive(Default)]
struct Record {
    ordered: Vec<Order>,
    /// By the container's name.
    latest: FxHashMap<Str, Observed>,
    events: Vec<Report>,
}

/// A container's latest run.
#[derive(Default)]
pub struct Observed {
    pub id: Str,
    pub has_started: bool,
    pub is_ready: bool,
    pub exit: Option<Exit>,
    /// Whether this run or an earlier one has started.
    pub has_ever_started: bool,
}

/// What is known of one container.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub has_runtime: bool,
    /// Whether its next run is to be a real one.
    pub is_wanted: bool,
    pub latest: Option<&'a Observed>,
}

/// Whether a container's status is about a real run.
pub fn is_real(status: &Value) -> bool {
    status["containerID"].str().starts_with(PROGRAM_PREFIX)
}

pub fn is_running(status: &Value) -> bool {
    status["state"]["running"].is_set()
}

pub fn grace_period(pod: &Value) -> Duration {
    Duration::from_secs(pod["spec"]["terminationGracePeriodSeconds"].int().max(0).unsigned_abs())
}

impl Programs {
    pub fn new(runtime: Option<Runtime>) -> Programs {
        Programs { runtime, ..Programs::default() }
    }

    /// A container that no runtime could start fails as a simulated one does.
    pub fn runs(&self, container: &Value) -> bool {
        self.runtime.as_ref().is_some_and(|runtime| runtime.runs(container["image"].str()))
            && !is_starved(container)
            && unknown_port(container, Probe::PostStart).is_none()
    }

    pub fn runs_any_of(&self, pod: &Item) -> bool {
        self.runtime.is_some() && all_containers(&pod["spec"]).any(|container| self.runs(container))
    }

    pub fn of(&self, pod: &Item, container: &Value) -> Program<'_> {
        let latest = self.pods.get(&pod.uid).and_then(|record| record.latest.get(container["name"].str()));
        Program { has_runtime: self.runtime.is_some(), is_wanted: self.runs(container), latest }
    }

    pub fn forget(&mut self, pod: &Item) {
        self.pods.remove(&pod.uid);
    }

    pub fn hear(&mut self, report: Report) {
        let Some(record) = self.pods.get_mut(&report.uid) else { return };
        if matches!(report.news, News::Event { .. }) {
            return record.events.push(report);
        }
        let Some(latest) = record.latest.get_mut(&report.container).filter(|latest| latest.id == report.id) else {
            return;
        };
        match report.news {
            News::Started => (latest.has_started, latest.has_ever_started) = (true, true),
            News::Ready(is_ready) => latest.is_ready = is_ready,
            News::Exited(exit) => latest.exit = Some(exit),
            News::Event { .. } => {}
        }
    }

    /// Has the runtime run what `status` shows as running, before that is written, and nothing else.
    pub fn give_orders(&mut self, pod: &Item, status: &Value, stop: Option<&Stop>, now: Timestamp, plan: &mut Plan) {
        let Some(runtime) = &self.runtime else { return };
        let containers = orders(pod, status, stop);
        if containers.is_empty() && !self.pods.contains_key(&pod.uid) {
            return;
        }
        let record = self.pods.entry(pod.uid.clone()).or_default();
        record.events.drain(..).filter_map(|report| event(pod, report)).for_each(|event| plan.event(event));
        if containers == record.ordered {
            return;
        }
        for order in &containers {
            let latest = record.latest.entry(order.name.clone()).or_default();
            if latest.id != order.id {
                let has_ever_started = latest.has_ever_started;
                *latest = Observed { id: order.id.clone(), has_ever_started, ..Observed::default() };
            }
        }
        record.ordered.clone_from(&containers);
        let orders = Orders { pod: pod.value.clone(), is_stopping: stop.is_some(), containers };
        plan.ask(pod, Question::Run(runtime.clone(), orders), now);
    }
}

/// Sidecars stop last, and in the reverse of their order.
fn orders(pod: &Item, status: &Value, stop: Option<&Stop>) -> Vec<Order> {
    let mut running = Vec::new();
    for (list, statuses) in CONTAINER_LISTS {
        let statuses = by_name(&status[statuses]);
        for spec in pod["spec"][list].items() {
            let status = statuses.get(spec["name"].str()).copied().filter(|status| is_running(status));
            running.extend(status.map(|status| (spec, status)));
        }
    }
    let order = |(index, (spec, status)): (usize, &(&Value, &Value))| {
        let is_its_turn = !is_sidecar(spec) || index + 1 == running.len();
        let stop = match stop.filter(|_| is_its_turn) {
            Some(stop) => Some(stop.grace.unwrap_or(grace_period(pod))),
            None => (status["image"] != spec["image"]).then(|| grace_period(pod)),
        };
        is_real(status).then(|| Order { name: spec["name"].to_str(), id: status["containerID"].to_str(), stop })
    };
    running.iter().enumerate().filter_map(order).collect()
}

fn event(pod: &Item, report: Report) -> Option<Event> {
    let News::Event { is_warning, reason, message } = report.news else { return None };
    let has_it = |list: &&str| pod["spec"][*list].items().iter().any(|spec| spec["name"] == *report.container);
    let list = CONTAINER_LISTS.map(|(list, _)| list).into_iter().find(has_it)?;
    let event = if is_warning { Event::warning(pod, reason, message) } else { Event::normal(pod, reason, message) };
    Some(event.on_node(Pod(pod).node()).about_container(list, &report.container))
}
