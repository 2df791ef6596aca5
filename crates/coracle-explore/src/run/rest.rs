//! Waiting for a run to come to rest.
//!
//! A run that is as it should be goes on soon. Only one that is not is waited for, so haste can hide a bug but not
//! invent one.

use std::time::Duration;

use coracle::internals;
use coracle_object::span;
use tokio::time::{Instant, sleep, timeout};

use super::activity::is_same;
use super::observer::Life;
use super::{Pace, Run, Stop};
use crate::judges::{self, Judge, Symptom};
use crate::plan::{Check, Perturbation, Stage};
use crate::report::{Failure, Reason};
use crate::story::Step;

const SHORTEST_TICK: Duration = Duration::from_millis(20);
const LONGEST_TICK: Duration = Duration::from_millis(200);
const USUAL_LATENESS: Duration = Duration::from_millis(5);
/// So that an operator which spins is not waited for without end.
const WEIGHT_OF_BUSY_TIME: f32 = 0.05;
/// For a step that is only on the way to the one that matters.
const GLANCE: Duration = Duration::from_millis(30);
/// Beyond the quiet time. client-go waits for up to 1.6 s before it lists again.
const QUICK_PATIENCE: Duration = Duration::from_millis(1500);
const LEAST_TIME_TO_START: Duration = Duration::from_secs(5);
const LEAST_TIME_TO_REST: Duration = Duration::from_secs(15);

impl Run {
    /// Lets a moment pass, and says whether the record has grown.
    pub(super) async fn tick(&mut self) -> Result<bool, Stop> {
        let (length, began) = ((self.activity.quiet_for() / 4).clamp(SHORTEST_TICK, LONGEST_TICK), Instant::now());
        sleep(length).await;
        let is_cluster_idle = timeout(LONGEST_TICK, internals::controllers_idle(&self.cluster)).await.is_ok();
        // For as long as this task was kept waiting, so may the operator's requests and events have been.
        let lateness = began.elapsed().saturating_sub(length + USUAL_LATENESS);
        let is_idle = is_cluster_idle
            && lateness < length
            && self.observer.traffic().writes_in_flight == 0
            && !self.is_operator_busy();
        let passed = if is_idle { length - lateness } else { Duration::ZERO };
        self.activity.idle += passed.max(length.mul_f32(WEIGHT_OF_BUSY_TIME));
        if self.observer.life() == Life::Dying {
            self.kill().await;
        }
        let distinct_requests = self.observer.traffic().distinct_requests;
        let has_grown = self.observer.record(&self.api, |record| self.activity.digest(record, distinct_requests));
        match self.crash().await {
            Some(crash) if self.step() == Step::Start => {
                Err(Stop::Failure(Failure::new(Reason::Start, format!("the operator {} as it started", crash.detail))))
            }
            Some(crash) => Err(Stop::Symptoms(vec![crash])),
            None => Ok(has_grown),
        }
    }

    /// Starts the operator if it is down, and waits until it has looked at the samples' kind.
    pub(super) async fn start_if_down(&mut self) -> Result<(), Stop> {
        while !self.operator.is_up() {
            self.start().await?;
            let since = self.activity.idle;
            while !self.observer.traffic().is_ready {
                let has_made_requests = self.observer.traffic().has_made_requests;
                let limit = (self.timing.patience / if has_made_requests { 3 } else { 1 }).max(LEAST_TIME_TO_START);
                match self.activity.idle - since > limit {
                    true if self.step() == Step::Start => {
                        return Err(Stop::Failure(never_ready(has_made_requests, limit)));
                    }
                    true => break,
                    false => self.tick().await.map(drop)?,
                }
                self.activity.restart_quiet_time();
            }
            self.activity.reset_write_counts();
        }
        Ok(())
    }

    /// Until the operator has nothing more to do, or seems to be waiting for what it is being denied.
    pub(super) async fn let_operator_work(&mut self, quiet: Duration) -> Result<(), Stop> {
        self.start_if_down().await?;
        self.activity.restart_quiet_time();
        self.activity.reset_write_counts();
        let since = self.activity.idle;
        while self.activity.quiet_for() < quiet && self.activity.idle - since < 4 * quiet {
            self.tick().await?;
            self.start_if_down().await?;
            if self.activity.endlessly_written(Duration::MAX).is_some() {
                break;
            }
        }
        self.activity.reset_write_counts();
        Ok(())
    }

    pub(super) async fn wait_until_struck(&mut self) -> Result<(), Stop> {
        let limit = self.time_to_rest();
        while !self.observer.record(&self.api, |record| record.has_struck) {
            self.tick().await?;
            if self.activity.quiet_for() > self.timing.quiet || self.activity.busy_since.elapsed() > limit {
                return Err(Stop::Failure(Failure::new(Reason::Story, "the operator did not make that write")));
            }
        }
        // A crash is carried out at the next tick.
        self.tick().await.map(drop)
    }

    fn time_to_rest(&self) -> Duration {
        let least = LEAST_TIME_TO_REST.max(4 * self.timing.quiet);
        if self.pace == Pace::Quick { least } else { least.max(self.timing.patience) }
    }

    /// Gives what is still wrong when there is no more point in waiting.
    pub(super) async fn come_to_rest(&mut self, stage: &Stage, is_lead_in: bool) -> Result<Vec<Symptom>, Stop> {
        let timing = self.timing;
        let shows_nothing_at_first =
            stage.step == Step::Restart || matches!(stage.perturbation, Some(Perturbation::Occupied(_)));
        let (enough, patience) = match self.pace {
            Pace::Clean { .. } => (timing.quiet, Duration::ZERO),
            Pace::Patient => (timing.quiet, timing.patience),
            Pace::Quick if is_lead_in => (GLANCE, timing.quiet + QUICK_PATIENCE),
            Pace::Quick if shows_nothing_at_first => (timing.quiet, timing.quiet + QUICK_PATIENCE),
            Pace::Quick => (timing.brief, timing.quiet + QUICK_PATIENCE),
        };
        let (mut verdict, mut wrong_since) = (None, None);
        loop {
            self.start_if_down().await?;
            if self.tick().await? {
                verdict = None;
            }
            // Only the built-in controllers may go on for ever, as they do for a Pod that keeps crashing.
            let is_overdue = self.activity.busy_since.elapsed() > 5 * self.time_to_rest();
            let is_quiet = self.activity.quiet_for() >= timing.quiet || is_overdue;
            if let Some(id) = self.activity.endlessly_written(self.time_to_rest()).filter(|_| !is_quiet) {
                let mut symptoms = self.judge(stage);
                symptoms.retain(|symptom| symptom.judge < Judge::Restless);
                symptoms
                    .push(self.observer.record(&self.api, |record| judges::restless(record, id, &self.baseline.names)));
                return Ok(judges::in_order(symptoms));
            }
            if !self.operator.is_up() || (self.activity.quiet_for() < enough && !is_quiet) {
                continue;
            }
            let symptoms: &Vec<Symptom> = verdict.get_or_insert_with(|| self.judge(stage));
            let is_hopeless = !symptoms.iter().all(|symptom| symptom.may_heal);
            if symptoms.is_empty() {
                return Ok(Vec::new());
            } else if is_quiet && (is_hopeless || wrong_since.get_or_insert_with(Instant::now).elapsed() >= patience) {
                return Ok(symptoms.clone());
            } else if is_quiet && !is_overdue {
                self.activity.reset_write_counts();
            }
        }
    }

    fn judge(&self, stage: &Stage) -> Vec<Symptom> {
        self.observer.record(&self.api, |record| {
            // A script that ends early has nothing to be compared with.
            let is_cut_short = record.story[record.stage()] != stage.step && stage.check != Check::Clean;
            if is_cut_short { Vec::new() } else { judges::judge(stage, record, &self.baseline) }
        })
    }

    /// Keeps each state that the run rests in from now on.
    pub(super) async fn linger(&mut self, length: Duration, outcome: &Result<(), Stop>) -> Result<(), Stop> {
        if matches!(outcome, Err(Stop::Symptoms(symptoms)) if !symptoms.iter().all(|symptom| symptom.may_heal)) {
            return Ok(());
        }
        let began = Instant::now();
        loop {
            let is_quiet = self.activity.quiet_for() >= self.timing.brief;
            let is_untouched = self.observer.record(&self.api, |record| {
                let latest = record.late.last().or(record.rests.last());
                if is_quiet && latest.is_some_and(|latest| !is_same(latest, record)) {
                    record.late.push(record.state.clone());
                }
                !record.has_operator_acted()
            });
            // Before it is said that the operator does nothing, it gets longer.
            let length = if is_untouched { 2 * length } else { length };
            if began.elapsed() >= if is_quiet { length } else { 2 * length } {
                return Ok(());
            }
            self.tick().await?;
        }
    }
}

fn never_ready(has_made_requests: bool, limit: Duration) -> Failure {
    let limit = span::format(Duration::from_secs(limit.as_secs()));
    match has_made_requests {
        true => Failure::new(Reason::Untouched, format!("the operator did not read the samples' kind within {limit}")),
        false => Failure::new(
            Reason::Start,
            format!("the operator made no request within {limit}; does it read KUBECONFIG?"),
        ),
    }
}
