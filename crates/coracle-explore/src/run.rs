//! One run: a fork of the cluster, the operator, and a plan played through.
//!
//! `steps` does what the story says, `observer` records the operator's requests and strikes them, and `rest` decides
//! when a step is over.

mod activity;
mod load;
mod log;
mod observer;
mod operator;
mod processes;
mod rest;
mod script;
mod steps;

use std::sync::Arc;
use std::time::Duration;

use coracle::{Cluster, Fault, internals};
use coracle_api::Api;
use tokio::time::Instant;

use self::activity::Activity;
use self::observer::{Hold, Observer};
use self::operator::Operator;
use self::processes::{Child, Machine};
use crate::baseline::Baseline;
use crate::judges::Symptom;
use crate::plan::{Check, Perturbation, Plan, Stage};
use crate::record::{Event, Record};
use crate::report::{Failure, Reason};
use crate::setup::{Setup, Timing};
use crate::story::Step;

/// Longer than any run.
const FOREVER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// It waits out the quiet time at each step, and watches for this much longer after the last.
    Clean { linger: Duration },
    /// It goes on as soon as things are as they should be, and soon gives up if they are not.
    Quick,
    /// It waits out the quiet time, and gives the operator its whole patience.
    Patient,
}

/// Why a run ends before its plan does.
enum Stop {
    Symptoms(Vec<Symptom>),
    Failure(Failure),
    /// The script has no more writes to make.
    StoryIsOver,
}

pub struct Played {
    pub record: Arc<Record>,
    /// Why the plan could not be played, if it could not.
    pub failure: Option<Failure>,
}

pub struct Run {
    setup: Arc<Setup>,
    baseline: Arc<Baseline>,
    timing: Timing,
    pace: Pace,
    operator: Operator,
    script: Option<Child>,
    machine: Machine,
    cluster: Cluster,
    api: Arc<Api>,
    observer: Arc<Observer>,
    activity: Activity,
}

fn broken(error: impl ToString) -> Failure {
    Failure::new(Reason::Setup, error)
}

pub async fn play(setup: Arc<Setup>, baseline: Arc<Baseline>, timing: Timing, pace: Pace, plan: &Plan) -> Played {
    match Run::prepare(setup, baseline, timing, pace).await {
        Ok(mut run) => run.play(plan).await,
        Err(failure) => Played { record: Arc::default(), failure: Some(failure) },
    }
}

impl Run {
    pub async fn prepare(
        setup: Arc<Setup>,
        baseline: Arc<Baseline>,
        timing: Timing,
        pace: Pace,
    ) -> Result<Run, Failure> {
        let observer = Arc::new(Observer::new(setup.samples.reconciled.clone()));
        let mut machine = Machine::new(&setup.options).await.map_err(broken)?;
        let mut builder = internals::fork(&setup.builder, &setup.snapshot, setup.next_seed(), observer.clone());
        for route in &setup.routes {
            builder = builder.route_service(machine.relayed(route).await.map_err(broken)?);
        }
        let cluster = builder.start().await.map_err(broken)?;
        machine.connect(&cluster).await.map_err(broken)?;
        let (api, operator) = (internals::api(&cluster).clone(), Operator::default());
        Ok(Run {
            setup,
            baseline,
            timing,
            pace,
            operator,
            script: None,
            machine,
            cluster,
            api,
            observer,
            activity: Activity::new(),
        })
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub async fn play(&mut self, plan: &Plan) -> Played {
        let began = Instant::now();
        let stop = self.stages(plan).await.err();
        let (log, mut record) = (self.log(), self.observer.record(&self.api, |record| record.clone()));
        record.log = log;
        let failure = match stop {
            Some(Stop::Symptoms(symptoms)) => {
                record.symptoms = symptoms;
                record.rests.resize(record.story.len(), record.state.clone());
                None
            }
            Some(Stop::Failure(failure)) => Some(failure.with_log(&record.log)),
            Some(Stop::StoryIsOver) | None => None,
        };
        let symptom = record.symptoms.first().map(|first| format!("{} {}", first.key(), first.detail));
        let (why, pause) = (failure.as_ref().map(|failure| &failure.message), record.longest_pause);
        tracing::info!(run = plan.name, pace = ?self.pace, took = ?began.elapsed(), ?pause, symptom, why, "played");
        Played { record: Arc::new(record), failure }
    }

    async fn stages(&mut self, plan: &Plan) -> Result<(), Stop> {
        for (index, stage) in plan.stages.iter().enumerate() {
            self.observer.begin(&self.api, stage);
            self.activity.begin_step();
            let outcome = self.stage(stage, index < plan.lead_in).await;
            if let Err(Stop::Failure(_)) = outcome {
                return outcome;
            }
            // Even a leftover is worth watching for a while, since it may only be slow to go.
            let lingered = match self.pace {
                Pace::Clean { linger } if index + 1 == plan.stages.len() => self.linger(linger, &outcome).await,
                _ => Ok(()),
            };
            self.observer.record(&self.api, |record| self.activity.end_step(record));
            outcome.and(lingered)?;
        }
        Ok(())
    }

    async fn stage(&mut self, stage: &Stage, is_lead_in: bool) -> Result<(), Stop> {
        self.perturb(stage).await?;
        let has_script_ended = self.act(stage).await?;
        if stage.check == Check::Postponed {
            self.wait_until_struck().await?;
            self.observer.record(&self.api, |record| record.rests.push(record.state.clone()));
            return Ok(());
        }
        self.end_perturbation(stage).await?;
        let symptoms = self.come_to_rest(stage, is_lead_in).await?;
        self.observer.record(&self.api, |record| record.rests.push(record.state.clone()));
        match symptoms.is_empty() {
            true if has_script_ended => Err(Stop::StoryIsOver),
            true => Ok(()),
            false => Err(Stop::Symptoms(symptoms)),
        }
    }

    /// What goes wrong before the step. What goes wrong at a request is the observer's to do.
    async fn perturb(&mut self, stage: &Stage) -> Result<(), Stop> {
        let what = match &stage.perturbation {
            Some(Perturbation::Down) => {
                self.kill().await;
                "The operator is killed before this step, and is down during it.".to_owned()
            }
            Some(Perturbation::WatchesExpire) => {
                self.observer.hold(Hold::All);
                "The operator's watches stop delivering.".to_owned()
            }
            Some(Perturbation::CollectorLags) => {
                self.pause_controllers();
                "The garbage collector and the other built-in controllers fall behind.".to_owned()
            }
            Some(Perturbation::Occupied(object)) => self.occupy(object).await?,
            Some(Perturbation::Vary(variation)) => steps::describe(variation),
            Some(Perturbation::StaleLists { only_samples }) => {
                self.kill().await;
                self.observer.make_lists_stale(&self.api, *only_samples)
            }
            Some(Perturbation::At(..) | Perturbation::WatchLags(_)) | None => return Ok(()),
        };
        self.observer.add(&self.api, Event::Perturbation(what));
        Ok(())
    }

    /// Ends what was to last only for a while.
    async fn end_perturbation(&mut self, stage: &Stage) -> Result<(), Stop> {
        // An operator that was down finds the step's consequences complete.
        if !self.operator.is_up() {
            internals::controllers_idle(&self.cluster).await;
        }
        let what = match &stage.perturbation {
            Some(Perturbation::WatchLags(_) | Perturbation::StaleLists { .. }) => {
                self.wait_until_struck().await?;
                self.let_operator_work(self.timing.brief).await?;
                self.observer.release();
                "The operator's watches catch up."
            }
            Some(Perturbation::CollectorLags) => {
                self.let_operator_work(self.timing.brief).await?;
                self.cluster.clear_faults();
                "The built-in controllers catch up."
            }
            _ if self.observer.holds_all() => {
                internals::controllers_idle(&self.cluster).await;
                self.observer.expire_watches(&self.api);
                "The operator's watches end with 410 Gone, so that it has to list again."
            }
            _ => return Ok(()),
        };
        self.note(what);
        Ok(())
    }

    fn pause_controllers(&self) {
        self.cluster.add_fault(Fault::controller_lag(FOREVER)).expect("a fork has the test controls");
    }

    fn note(&mut self, what: &str) {
        self.observer.add(&self.api, Event::Note(what.to_owned()));
        self.activity.restart_quiet_time();
    }

    fn step(&self) -> Step {
        self.observer.record(&self.api, |record| record.story[record.stage()])
    }
}
