//! A story that is a script, each of whose writes is a step.

use std::time::Duration;

use coracle_object::span;
use tokio::time::Instant;

use super::observer::STORY_USER;
use super::steps::cannot;
use super::{Pace, Run, Stop};
use crate::judges::{Judge, Symptom};
use crate::story::Step;

const LEAST_TIME_FOR_SCRIPT: Duration = Duration::from_secs(120);

impl Run {
    /// Lets the script make one write, or at its last step all that it has left. Says whether it has ended.
    pub(super) async fn advance_script(&mut self, step: Step) -> Result<bool, Stop> {
        if self.script.is_none() {
            let words = ["/bin/sh", "-c", self.setup.options.script.as_deref().unwrap_or_default()].map(String::from);
            self.script = Some(self.machine.spawn(&words, STORY_USER, &self.setup.options).await.map_err(cannot)?);
        }
        let (began, before) = (Instant::now(), self.observer.traffic().script_writes_done);
        let limit = LEAST_TIME_FOR_SCRIPT.max(4 * self.timing.patience);
        let mut is_let_through = false;
        let code = loop {
            let traffic = self.observer.traffic();
            if step == Step::Script && traffic.script_writes_done > before {
                self.activity.restart_quiet_time();
                return Ok(false);
            } else if traffic.script_writes_waiting > 0 && (step == Step::ScriptEnd || !is_let_through) {
                self.observer.script_gate.add_permits(1);
                is_let_through = true;
            }
            match self.script.as_ref().and_then(|script| script.exit_code()) {
                Some(code) => break Some(code),
                None if began.elapsed() > limit => break None,
                None => self.tick().await.map(drop)?,
            }
        };
        self.observer.record(&self.api, |record| record.story.last_mut().map(|last| *last = Step::ScriptEnd));
        self.activity.restart_quiet_time();
        let detail = match code {
            Some(0) => return Ok(true),
            Some(code) => format!("exited with {code}"),
            None => format!("did nothing more for {}", span::format(limit)),
        };
        match self.pace {
            Pace::Clean { .. } => Err(cannot(format!("with nothing going wrong, the script {detail}"))),
            _ => Err(Stop::Symptoms(vec![Symptom::new(Judge::Script, "script", detail)])),
        }
    }
}
