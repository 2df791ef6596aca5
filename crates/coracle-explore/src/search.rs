//! Running the plans side by side, and confirming what they suggest.
//!
//! A quick run that ends wrong is only a suspicion. It is a finding once a patient run ends wrong in the same way,
//! and, where that is by comparison, once a clean run that was given as long has not ended so too.

mod suspicions;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use tokio::task::JoinSet;
use tokio::time::Instant;

use self::suspicions::{Standing, Suspicions};
use crate::baseline::Baseline;
use crate::explorer::{Clean, Runner};
use crate::judges::{self, Judge};
use crate::plan::{Check, Plan, name_of};
use crate::record::Record;
use crate::report::{Failure, Reason, Report, Unreached};
use crate::run::{Pace, Played};
use crate::story::Story;

#[derive(Clone, Copy)]
pub struct Progress {
    pub done: usize,
    pub planned: usize,
    pub confirming: usize,
    pub findings: usize,
}

enum Job {
    /// With whether it is the second try.
    Search(Arc<Plan>, bool),
    /// The suspicion's index.
    Confirm(usize),
    Control(Story),
}

pub struct Search {
    runner: Runner,
    baseline: Arc<Baseline>,
    queue: VecDeque<(Arc<Plan>, bool)>,
    running: JoinSet<(Job, Played)>,
    searching: usize,
    done: usize,
    suspicions: Suspicions,
    /// Whether the patient clean run of each story has ended.
    controls: BTreeMap<Story, bool>,
    deadline: Option<Instant>,
    /// How many plans could not be followed, because the steps before their perturbation went otherwise.
    diverted: usize,
    /// Why the operator or its cluster could not even be started, for each plan that came to that.
    unstarted: Vec<Failure>,
    report: Report,
}

impl Search {
    pub fn new(runner: Runner, clean: Clean, plans: Vec<Plan>) -> Search {
        let mut search = Search {
            baseline: clean.baseline,
            report: Report { planned: plans.len(), notes: clean.notes, ..Report::default() },
            queue: plans.into_iter().map(|plan| (Arc::new(plan), false)).collect(),
            running: JoinSet::new(),
            searching: 0,
            done: 0,
            suspicions: Suspicions::default(),
            controls: BTreeMap::new(),
            deadline: runner.setup.options.time.and_then(|time| Instant::now().checked_add(time)),
            diverted: 0,
            unstarted: Vec::new(),
            runner,
        };
        if search.runner.setup.options.replay.is_none() {
            for record in search.baseline.records.clone().iter().filter(|record| !record.symptoms.is_empty()) {
                search.suspect(Arc::new(Plan::clean(&record.story)), record);
                if search.baseline.outcome(&record.story).is_none() {
                    let note = format!(
                        "Nothing was perturbed from {} on, since that fails by itself.",
                        name_of(&record.story)
                    );
                    if !search.report.notes.contains(&note) {
                        search.report.notes.push(note);
                    }
                }
            }
        }
        search
    }

    pub async fn run(mut self, progress: &dyn Fn(Progress)) -> Result<Report, Failure> {
        loop {
            self.launch();
            let (confirming, findings) = (self.suspicions.open().count(), self.suspicions.findings().len());
            progress(Progress { done: self.done, planned: self.report.planned, confirming, findings });
            // A control that nothing waits for any more is dropped.
            if self.searching + confirming == 0 {
                return self.finish();
            }
            let joined = self.running.join_next().await.expect("something is running");
            match joined.map_err(|error| Failure::new(Reason::Setup, format!("this is a bug in Coracle: {error}")))? {
                (Job::Search(plan, is_retry), played) => self.searched(plan, is_retry, played),
                (Job::Confirm(index), played) => {
                    self.suspicions.all[index].standing = match played.failure {
                        None => Standing::Repeated(played.record),
                        Some(_) => Standing::Cleared,
                    }
                }
                (Job::Control(story), played) => {
                    self.controls.insert(story, true);
                    if played.failure.is_none() {
                        self.baseline = Arc::new(self.baseline.with(played.record));
                    }
                }
            }
            self.decide();
        }
    }

    fn spawn(&mut self, job: Job, pace: Pace, plan: Arc<Plan>) {
        let (runner, baseline) = (self.runner.clone(), self.baseline.clone());
        self.running.spawn(async move { (job, runner.play(baseline, pace, &plan).await) });
    }

    fn launch(&mut self) {
        while self.suspicions.open().count() < self.runner.jobs * 3 / 2
            && let Some(index) = self.suspicions.next_to_confirm()
        {
            let suspicion = &mut self.suspicions.all[index];
            suspicion.standing = Standing::Confirming;
            let (plan, control) = (suspicion.plan.clone(), control_for(&suspicion.plan, &suspicion.first));
            self.spawn(Job::Confirm(index), Pace::Patient, plan);
            self.start_control(control);
        }
        while self.searching < self.runner.jobs
            && self.deadline.is_none_or(|deadline| Instant::now() < deadline)
            && let Some((plan, is_retry)) = self.queue.pop_front()
        {
            self.searching += 1;
            self.spawn(Job::Search(plan.clone(), is_retry), Pace::Quick, plan);
        }
    }

    /// Says whether there is nothing to wait for.
    fn start_control(&mut self, story: Option<Story>) -> bool {
        let Some(story) = story else { return true };
        if !self.controls.contains_key(&story) {
            let pace = Pace::Clean { linger: self.runner.timing.patience };
            self.spawn(Job::Control(story.clone()), pace, Arc::new(Plan::clean(&story)));
        }
        *self.controls.entry(story).or_default()
    }

    fn searched(&mut self, plan: Arc<Plan>, is_retry: bool, Played { record, failure }: Played) {
        self.searching -= 1;
        let is_diverted = !record.symptoms.is_empty() && record.stage() < plan.lead_in;
        if is_diverted && record.symptoms.iter().all(|symptom| symptom.judge == Judge::Differs) {
            // Nothing had gone wrong yet, so this was a clean run, and it shows something else that varies.
            self.baseline = Arc::new(self.baseline.with(record.clone()));
        }
        let is_unstarted = |failure: &Failure| is_retry && !matches!(failure.reason, Reason::Story);
        self.unstarted.extend(failure.clone().filter(is_unstarted));
        let why = match failure {
            Some(failure) => failure.message,
            None if is_diverted => "the steps before it went otherwise than in the clean runs".to_owned(),
            None if plan.perturbations > 0 && !record.has_struck => "the operator did not make that write".to_owned(),
            None => {
                self.done += 1;
                return self.suspect(plan, &record);
            }
        };
        if is_retry {
            self.done += 1;
            self.diverted += usize::from(is_diverted);
            self.report.not_reached.push(Unreached { run: plan.name.clone(), why });
        } else {
            self.queue.push_front((plan, true));
        }
    }

    fn suspect(&mut self, plan: Arc<Plan>, record: &Arc<Record>) {
        let keys: Vec<_> = judges::leading(&record.symptoms).map(|symptom| symptom.key()).collect();
        if keys.iter().all(|key| self.runner.setup.accepts(key)) {
            self.report.accepted.extend(keys);
        } else {
            self.suspicions.add(plan, record.clone());
        }
    }

    /// Settles each suspicion whose second run and control have both ended.
    fn decide(&mut self) {
        for index in 0..self.suspicions.all.len() {
            let Standing::Repeated(record) = &self.suspicions.all[index].standing else { continue };
            let (record, plan) = (record.clone(), self.suspicions.all[index].plan.clone());
            let mut symptoms = record.symptoms.clone();
            if record.stage() < plan.lead_in || (plan.perturbations > 0 && !record.has_struck) {
                symptoms.clear();
            } else if let Some(story) = control_for(&plan, &record) {
                if !self.start_control(Some(story)) {
                    continue;
                }
                symptoms = judges::judge(&plan.stages[record.stage()], &record, &self.baseline);
            }
            self.suspicions.all[index].decide(record, symptoms);
        }
    }

    fn finish(mut self) -> Result<Report, Failure> {
        let (setup, mut report) = (&self.runner.setup, self.report);
        let late =
            self.queue.drain(..).map(|(plan, _)| Unreached { run: plan.name.clone(), why: "the time was up".into() });
        report.not_reached.extend(late);
        report.findings = self.suspicions.report(&self.baseline, &setup.samples);
        report.cleared = self.suspicions.all.iter().filter(|it| matches!(it.standing, Standing::Cleared)).count();
        report.runs = setup.runs();
        let has_news = !report.findings.is_empty() || !report.accepted.is_empty();
        let failure =
            |message| Err(Failure::new(Reason::Disagreement, message).with_log(&self.baseline.records[0].log));
        match report.not_reached.first() {
            _ if report.findings.is_empty() && self.unstarted.len() * 2 > self.done => Err(self.unstarted.remove(0)),
            _ if has_news => Ok(report),
            Some(only) if setup.options.replay.is_some() => {
                Err(Failure::new(Reason::Story, format!("cannot replay: {}", only.why)))
            }
            _ if report.planned == 0 => failure("the clean runs failed, but not in the same way twice"),
            _ if self.diverted * 2 > self.done => {
                failure("clean runs disagree too much to judge: most went their own way")
            }
            _ => Ok(report),
        }
    }
}

/// The clean story that might in time come to the same as this run.
fn control_for(plan: &Plan, record: &Record) -> Option<Story> {
    let is_by_comparison = (Judge::Stuck..=Judge::Differs).contains(&record.symptoms.first()?.judge);
    match &plan.stages.get(record.stage())?.check {
        Check::Like(story, _) if is_by_comparison => Some(story.clone()),
        _ => None,
    }
}
