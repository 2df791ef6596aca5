//! A container that is really run: its status follows what its runtime reports.

use coracle_kubelet::Exit;
use coracle_object::Value;
use coracle_object::text::unless_empty;

use super::{Container, KILLED, Role};
use crate::nodes::programs::{Observed, is_real};
use crate::nodes::stopwatch::Stopwatch;

impl Container<'_> {
    pub fn is_real(&self) -> bool {
        is_real(self.previous)
    }

    /// What has been reported of the run that its status is about.
    pub(super) fn observed(&self) -> Option<&Observed> {
        self.program.latest.filter(|latest| self.previous["containerID"] == *latest.id)
    }

    /// For one whose status says that it runs.
    pub(super) fn follow_runtime(&self, watch: &mut Stopwatch) -> Value {
        if !self.program.has_runtime {
            // The server has been started again, without programs.
            return self.terminated(self.exit(KILLED, watch.now));
        }
        if let Some(Exit { code, failed_to_start, message }) = self.observed().and_then(|run| run.exit.as_ref()) {
            let mut end = self.exit((*code).into(), watch.now);
            end.set("message", unless_empty(message));
            if *failed_to_start {
                end.set("reason", "StartError");
            }
            return self.terminated(end);
        }
        let is_ready = matches!(self.role, Role::Main | Role::Sidecar)
            && self.observed().is_some_and(|run| run.is_ready)
            && !self.behaviour.never_ready
            && watch.has_passed(self.previous.at("state.running.startedAt"), self.behaviour.slow_readiness);
        self.report(self.previous["state"].clone(), is_ready)
    }
}
