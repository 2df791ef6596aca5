//! The life of a simulated container: from its status and the time, its next status.

mod back_off;
mod real;
mod report;

use std::time::Duration;

use coracle_kinds::pod::{Restart, restart_after};
use coracle_kubelet::{Objects, Probe, container_refusal, is_starved, unknown_port};
use coracle_object::{Value, conditions};

use super::behaviour::{Behaviour, Ending};
use super::programs::Program;
use super::stopwatch::Stopwatch;
use crate::cluster::Item;

pub const HELM_HOOK: &str = "helm.sh/hook";
/// The exit codes of processes that SIGTERM and SIGKILL ended.
pub const TERMINATED: i64 = 143;
const KILLED: i64 = 137;
/// Of a process that the runtime could not start.
const NOT_STARTED: i64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Init,
    Sidecar,
    Main,
    Ephemeral,
}

pub struct Container<'a> {
    pub pod: &'a Item,
    pub spec: &'a Value,
    pub role: Role,
    pub behaviour: Behaviour,
    /// Its status so far, or null.
    pub previous: &'a Value,
    pub objects: &'a dyn Objects,
    /// How a container ends that something waits for, unless it is told otherwise.
    pub awaited_end: Ending,
    pub program: Program<'a>,
}

/// An order to stop.
pub struct Stop {
    pub since: Value,
    /// `None` leaves a slow container no time, and still does not count as killing it.
    pub grace: Option<Duration>,
    pub code: i64,
}

impl Stop {
    pub fn now(code: i64) -> Stop {
        Stop { since: Value::Null, grace: None, code }
    }
}

/// Whether a Pod is a Job's, or a Helm hook.
pub fn is_awaited(pod: &Item) -> bool {
    let meta = pod.meta();
    pod["spec"]["restartPolicy"] != "Always"
        && (meta.controller().is_some_and(|owner| owner.kind() == "Job") || meta.annotation(HELM_HOOK).is_some())
}

impl Container<'_> {
    pub fn restarts_after(&self, code: i64) -> bool {
        match (self.role, self.pod["spec"]["restartPolicy"].str()) {
            (Role::Ephemeral, _) => false,
            (Role::Init, "Always") => restart_after(self.spec, "OnFailure", code) != Restart::No,
            (_, policy) => restart_after(self.spec, policy, code) != Restart::No,
        }
    }

    /// Unless it is told otherwise, only a container that something waits for is taken to end.
    fn ending(&self) -> Option<Ending> {
        if is_starved(self.spec) {
            return Some(Ending::quick(NOT_STARTED));
        }
        if unknown_port(self.spec, Probe::PostStart).is_some() {
            return Some(Ending::quick(TERMINATED));
        }
        self.behaviour.ending(match self.role {
            Role::Init => Some(Ending::QUICK_SUCCESS),
            Role::Main if is_awaited(self.pod) => Some(self.awaited_end),
            _ => None,
        })
    }

    /// Whether its startup probe has passed, if it runs.
    fn can_start_up(&self) -> bool {
        match self.is_real() {
            true => self.observed().is_some_and(|run| run.has_started),
            false => unknown_port(self.spec, Probe::Startup).is_none(),
        }
    }

    /// Whether the containers after this sidecar may start. Its later restarts do not hold them back.
    pub fn has_made_way(&self, status: &Value) -> bool {
        if !self.program.is_wanted {
            return status["containerID"].is_set() && unknown_port(self.spec, Probe::Startup).is_none();
        }
        self.program.latest.is_some_and(|run| run.has_ever_started)
            || conditions::is_true(&self.pod["status"], "Initialized")
    }

    /// Its status while it has yet to be made.
    pub fn creating(&self, last: &Value) -> Value {
        let has_init = !self.pod["spec"]["initContainers"].is_zero();
        self.waiting(if has_init { "PodInitializing" } else { "ContainerCreating" }, "", last)
    }

    /// Its status while an init container before it is not done.
    pub fn wait(&self) -> Value {
        self.waiting("PodInitializing", "", self.previous.at("lastState.terminated"))
    }

    /// Its status when it has been free to run since `turn`.
    pub fn run(&self, turn: &Value, watch: &mut Stopwatch) -> Value {
        let (state, last) = (&self.previous["state"], self.previous.at("lastState.terminated"));
        let has_new_image = self.previous["image"] != self.spec["image"];
        if state["running"].is_set() {
            return match self.ending() {
                _ if self.is_real() => self.follow_runtime(watch),
                _ if has_new_image => self.create(turn, &self.exit(0, watch.now), watch),
                // It was simulated until the server was started again, with a program for it.
                _ if self.program.is_wanted => self.start(&self.exit(KILLED, watch.now), watch),
                Some(end) if watch.has_passed(state.at("running.startedAt"), end.after) => {
                    self.terminated(self.exit(end.code, watch.now))
                }
                _ => self.still_running(watch),
            };
        }
        let end = match state.get("terminated") {
            Some(end) if !self.restarts_after(end["exitCode"].int()) => return self.terminated(end.clone()),
            Some(end) => end,
            None if state.at("waiting.reason") == "CrashLoopBackOff" => last,
            None => return self.create(turn, last, watch),
        };
        if has_new_image { self.create(turn, end, watch) } else { self.restart(end, watch) }
    }

    pub fn stop(&self, stop: &Stop, watch: &mut Stopwatch) -> Value {
        let (state, slowness) = (&self.previous["state"], self.behaviour.slow_termination);
        if state["running"].is_null() {
            let end = state.get("terminated").or(self.previous["lastState"].get("terminated"));
            self.terminated(end.cloned().unwrap_or_else(|| report::never_started(KILLED, watch.now)))
        } else if self.is_real() {
            self.follow_runtime(watch)
        } else if watch.has_passed(&stop.since, slowness.min(stop.grace.unwrap_or_default())) {
            let is_killed = stop.grace.is_some_and(|grace| slowness > grace);
            self.terminated(self.exit(if is_killed { KILLED } else { stop.code }, watch.now))
        } else {
            self.still_running(watch)
        }
    }

    /// Pulls the image and starts it. `last` is how the run before ended, or null.
    fn create(&self, turn: &Value, last: &Value, watch: &mut Stopwatch) -> Value {
        let since = last.get("finishedAt").unwrap_or(turn);
        if !watch.has_passed(since, self.behaviour.slow_start) {
            self.creating(last)
        } else if self.behaviour.image_pull_failure {
            self.fail_to_pull(since, last, watch)
        } else {
            self.start(last, watch)
        }
    }

    fn start(&self, last: &Value, watch: &mut Stopwatch) -> Value {
        if let Some(refusal) = container_refusal(self.pod, self.spec, self.objects) {
            return self.waiting(&refusal.reason, &refusal.message, last);
        }
        // The runtime needs an address that no failed write can take back.
        if self.program.is_wanted && self.pod["status"]["podIP"].is_null() {
            return self.creating(last);
        }
        let status = self.started(last, watch.now);
        let started = Container { previous: &status, behaviour: self.behaviour.clone(), ..*self };
        if started.is_real() {
            return started.follow_runtime(watch);
        }
        // An ordinary Pod is up in one write, whatever init containers it has.
        if self.role == Role::Init && self.ending() == Some(Ending::QUICK_SUCCESS) {
            return started.terminated(started.exit(0, watch.now));
        }
        started.still_running(watch)
    }

    fn still_running(&self, watch: &mut Stopwatch) -> Value {
        // It would otherwise be ready for an instant, which a rollout takes for progress.
        let is_doomed = |end: Ending| end.after.is_zero() && (end.code != 0 || self.restarts_after(end.code));
        let is_ready = matches!(self.role, Role::Main | Role::Sidecar)
            && !self.behaviour.never_ready
            && self.can_start_up()
            && unknown_port(self.spec, Probe::Readiness).is_none()
            && !self.ending().is_some_and(is_doomed)
            && watch.has_passed(self.previous.at("state.running.startedAt"), self.behaviour.slow_readiness);
        self.report(self.previous["state"].clone(), is_ready)
    }
}
