//! The controller manager as a state machine: changes and outcomes go in, actions and a wake-up time come out.
//!
//! Start at `controller.rs` and `plan.rs` for what a controller sees and returns. `queue` is one controller's work
//! queue, with its retries and timers.

mod action;
mod controller;
mod inquiry;
mod lane;
mod plan;
mod queue;
mod routine_wakes;
mod run;
mod unfinished;

use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Key, Value};
use coracle_release::Release;

use crate::Config;
use crate::cluster::{Change, Cluster, Item};
pub use action::{Action, Emptying, Outcome, Verb};
pub use controller::{Context, Controller, Failure, Kind, Kinds, Spec, Tier};
pub use inquiry::{Answer, Inquiry, Question};
use lane::Lane;
pub use plan::Plan;
use queue::Output;
pub use queue::{Done, Queue};

pub struct Engine {
    cluster: Cluster,
    release: Release,
    /// The view holds every change up to this.
    revision: u64,
    lanes: Vec<Lane>,
}

/// An action to carry out as the controller `spec`, and then to hand back to [`Engine::complete`].
pub struct Task {
    pub spec: &'static Spec,
    pub action: Action,
    /// The key whose plan this is part of.
    pub key: Key,
    lane: usize,
    is_event: bool,
}

impl Engine {
    /// Starts from every object that exists at `revision`, so that nothing is ever decided on a partial view.
    pub fn new(config: &Config, objects: Vec<Item>, revision: u64, kinds: &dyn Kinds, now: Timestamp) -> Engine {
        let mut cluster = Cluster::default();
        cluster.original = config.original.clone();
        for item in objects {
            let item = cluster.mark_if_copied(item);
            cluster.put(&item.resource.clone(), &item.key.clone(), Some(item));
        }
        let mut engine = Engine { cluster, release: config.release, revision, lanes: Vec::new() };
        config.controllers.specs().for_each(|spec| engine.add(spec, config, kinds, now));
        engine
    }

    /// Starts a controller, and shows it every object. What was copied from another cluster is no reason to plan, so a
    /// copy is at rest until something changes it.
    pub fn add(&mut self, spec: &'static Spec, config: &Config, kinds: &dyn Kinds, now: Timestamp) {
        let context = Context { cluster: &self.cluster, release: &self.release, kinds, now, failure: None };
        let mut lane = Lane::new(spec, config);
        lane.run(|work| {
            work.controller.start(&mut work.queue);
            let mut unheard = Queue::default();
            for item in context.cluster.everything() {
                let is_at_rest = item.is_as_copied && !work.controller.acts_on_copies();
                let queue = if is_at_rest { &mut unheard } else { &mut work.queue };
                work.controller.observe(&Change { item, old: None, new: Some(item) }, &context, queue);
            }
        });
        self.lanes.push(lane);
    }

    /// Advances the view by the next commit.
    pub fn apply(&mut self, commit: Commit, kinds: &dyn Kinds, now: Timestamp) {
        self.revision = self.revision.max(commit.revision);
        self.show(commit, kinds, now);
    }

    pub fn kinds_changed(&mut self, kinds: &dyn Kinds, now: Timestamp) {
        let context = Context { cluster: &self.cluster, release: &self.release, kinds, now, failure: None };
        self.lanes
            .iter_mut()
            .for_each(|lane| lane.run(|work| work.controller.kinds_changed(&context, &mut work.queue)));
    }

    pub fn hear(&mut self, report: coracle_kubelet::Report) {
        let mut report = Some(report);
        self.lanes.iter_mut().for_each(|lane| lane.run(|work| work.controller.hear(&mut report, &mut work.queue)));
    }

    /// Puts a change into the view. One from an aggregated API has a revision of that server's.
    pub fn show(&mut self, commit: Commit, kinds: &dyn Kinds, now: Timestamp) {
        let (resource, key) = (commit.resource.clone(), commit.key.clone());
        let new = commit.into_item().map(|item| self.cluster.mark_if_copied(item));
        let old = self.cluster.put(&resource, &key, new.clone());
        let context = Context { cluster: &self.cluster, release: &self.release, kinds, now, failure: None };
        let mut publish = |old: Option<&Item>, new: Option<&Item>| {
            let Some(item) = new.or(old) else { return };
            for lane in &mut self.lanes {
                lane.run(|work| work.controller.observe(&Change { item, old, new }, &context, &mut work.queue));
            }
        };
        match (&old, &new) {
            (Some(old), Some(new)) if old.uid != new.uid => {
                publish(Some(old), None);
                publish(None, Some(new));
            }
            _ => publish(old.as_ref(), new.as_ref()),
        }
    }

    /// The actions that can start now.
    pub fn poll(&mut self, kinds: &dyn Kinds, now: Timestamp) -> Vec<Task> {
        let context = Context { cluster: &self.cluster, release: &self.release, kinds, now, failure: None };
        let mut tasks = Vec::new();
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            let spec = lane.spec;
            let task = |is_event| move |(key, action)| Task { spec, action, lane: index, is_event, key };
            lane.run(|work| {
                if !work.queue.has_work(now) && !work.events.has_work(now) {
                    return;
                }
                let mut out = Output::default();
                work.queue.poll(&mut *work.controller, &context, self.revision, &mut out);
                tasks.extend(out.actions.drain(..).map(task(false)));
                out.repeats.drain(..).for_each(|repeats| work.recorder.record_repeats(repeats, &mut work.events));
                out.events.drain(..).for_each(|event| work.recorder.record(event, now, &mut work.events));
                work.events.poll(&mut work.recorder, &context, self.revision, &mut out);
                tasks.extend(out.actions.drain(..).map(task(true)));
            });
        }
        tasks
    }

    pub fn complete(&mut self, task: Task, done: Done) {
        self.lanes[task.lane].run(|work| {
            let now = done.now;
            let queue = if task.is_event { &mut work.events } else { &mut work.queue };
            for event in queue.complete(task.key, task.action, done, self.revision) {
                work.recorder.record(event, now, &mut work.events);
            }
        });
    }

    /// When to poll again, if nothing else happens first.
    pub fn next_wake(&self) -> Option<Timestamp> {
        self.lanes.iter().flat_map(Lane::queues).filter_map(Queue::next_wake).min()
    }
}

/// One write to the store.
#[derive(Clone)]
pub struct Commit {
    pub resource: GroupResource,
    pub key: Key,
    pub revision: u64,
    /// `None` for a removal.
    pub object: Option<Value>,
}

impl Commit {
    pub fn into_item(self) -> Option<Item> {
        Some(Item::new(self.resource, self.key, self.revision, self.object?))
    }
}
