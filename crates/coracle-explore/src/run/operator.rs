//! Starting, killing and watching over the operator.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use coracle_api::{DeleteOptions, Patch};
use coracle_object::resources::LEASES;
use coracle_object::{Str, value};
use futures_util::future::join_all;

use super::load::Load;
use super::log::panic_in;
use super::observer::Life;
use super::processes::{Child, OPERATOR_USER};
use super::{Run, Stop};
use crate::judges::{Judge, Symptom};
use crate::report::{Failure, Reason};
use crate::story::Step;

/// For the requests that a killed operator had sent to arrive.
const DRAINING: Duration = Duration::from_millis(10);
/// The exit codes of a container that has done its job, or has been asked to stop.
const PEACEFUL: [i32; 2] = [0, 143];
/// For the rest of a trace to arrive.
const LAST_WORDS: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Operator {
    is_up: bool,
    /// `None` also for an operator that runs in Pods.
    child: Option<Child>,
    /// Of the containers that programs have run as: those that were killed here, and how many lines each has printed.
    killed: BTreeSet<Str>,
    printed: BTreeMap<Str, usize>,
    load: Load,
}

impl Operator {
    pub fn is_up(&self) -> bool {
        self.is_up
    }
}

impl Run {
    pub(super) async fn start(&mut self) -> Result<(), Stop> {
        let options = &self.setup.options;
        if options.command.is_empty() {
            // The kubelet, which restarts it, is one of the controllers that may be held back.
            self.cluster.clear_faults();
        } else {
            let unrunnable =
                |error| Failure::new(Reason::Start, format!("cannot run {:?}: {error}", options.command[0]));
            let spawned = self.machine.spawn(&options.command, OPERATOR_USER, options).await;
            self.operator.child = Some(spawned.map_err(|error| Stop::Failure(unrunnable(error)))?);
        }
        self.operator.is_up = true;
        self.operator.load = Load::default();
        self.observer.set_life(Life::Up);
        if self.step() != Step::Start {
            self.note("The operator starts again.");
        }
        Ok(())
    }

    pub(super) async fn kill(&mut self) {
        if !std::mem::take(&mut self.operator.is_up) {
            return;
        }
        self.observer.set_life(Life::Dying);
        if let Some(child) = self.operator.child.take() {
            child.kill().await;
        } else if let Some(programs) = self.cluster.programs() {
            let running: Vec<_> = programs.runs().into_iter().filter(|run| run.exit_code().is_none()).collect();
            for run in &running {
                self.operator.killed.insert(run.id.clone());
                run.kill();
            }
            join_all(running.iter().map(|run| run.ended())).await;
            self.look_at_pods();
        }
        tokio::time::sleep(DRAINING).await;
        self.machine.log.lock().push(b"\n(killed by coracle explore)\n");
        self.observer.set_life(Life::Down);
        self.release_locks().await;
    }

    /// As if the lease had run out, which its successor would otherwise wait for.
    async fn release_locks(&self) {
        self.observer.record(&self.api, |_| ());
        for lock in self.observer.locks() {
            let (namespace, name) = (lock.key.namespace(), lock.key.name());
            let Ok(request) = self.api.own_request(&lock.resource, namespace, name) else { continue };
            let is_held = |lease: &coracle_store::Object| lease.value["spec"]["holderIdentity"].is_set();
            if request.resource.is_custom {
                let no_peers = Patch::Merge(value!({ "status": null }).into());
                let _ = self.api.patch(&request, &no_peers).await;
            } else if lock.resource != LEASES
                || self.api.stored(&LEASES, namespace, name).is_some_and(|it| is_held(&it))
            {
                let _ = self.api.delete(&request, &DeleteOptions::default()).await;
            }
        }
    }

    pub(super) fn is_operator_busy(&mut self) -> bool {
        let in_pods = self.cluster.programs().into_iter().flat_map(|programs| programs.process_ids());
        self.operator.load.is_busy(|| in_pods.chain(self.machine.sandbox.process_ids()).collect())
    }

    pub fn shares_ports(&self) -> bool {
        match self.cluster.programs().filter(|_| self.setup.options.command.is_empty()) {
            Some(programs) => !programs.is_isolated(),
            None => self.machine.sandbox.why_plain().is_some(),
        }
    }

    /// If the operator runs in Pods, takes in what they have printed, and gives the exit code of one that has failed.
    fn look_at_pods(&mut self) -> Option<i32> {
        let runs = self.cluster.programs().filter(|_| self.setup.options.command.is_empty())?.runs();
        for run in &runs {
            let output = run.output_after(self.operator.printed.entry(run.id.clone()).or_default());
            self.machine.log.lock().push(&output);
        }
        let unasked = runs.iter().filter(|run| !self.operator.killed.contains(&run.id));
        unasked.filter_map(|run| run.exit_code()).find(|code| !PEACEFUL.contains(code))
    }

    /// An exit that the explorer did not cause, or a panic.
    pub(super) async fn crash(&mut self) -> Option<Symptom> {
        let code = self.operator.child.as_ref().and_then(Child::exit_code).or_else(|| self.look_at_pods());
        if code.is_none() && !self.machine.log.lock().has_recovered_panic {
            return None;
        }
        tokio::time::sleep(LAST_WORDS).await;
        self.look_at_pods();
        let log = self.log();
        let place = panic_in(&log);
        let detail = match code {
            Some(code) if place.is_none() => format!("exited with {code}"),
            _ => "panicked".to_owned(),
        };
        Some(Symptom::new(Judge::Crash, place.unwrap_or("operator"), detail))
    }

    pub(super) fn log(&self) -> String {
        self.machine.log.lock().text()
    }
}
