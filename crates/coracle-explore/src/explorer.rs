//! An exploration from end to end: the clean runs, finding out how long to wait, and then the search.

mod clean;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join;
use tokio::sync::Semaphore;
use tokio::time::Instant;

pub use self::clean::Clean;
use self::clean::{clean_runs, probe};
use crate::baseline::Baseline;
use crate::plan::Plan;
use crate::planner;
use crate::report::{Failure, Finding, Reason, Report};
use crate::run::{Pace, Played, Run, play};
use crate::search::{Progress, Search};
use crate::setup::{Options, Setup, Timing};
use crate::story::Step;

/// How often the quiet time is lengthened, before the clean runs are taken as they are.
const MOST_ROUNDS: usize = 3;

/// What starts runs.
#[derive(Clone)]
pub struct Runner {
    pub setup: Arc<Setup>,
    pub timing: Timing,
    /// How many runs may be hard at work. More may be waiting for their operator.
    pub jobs: usize,
    slots: Arc<Semaphore>,
}

impl Runner {
    fn new(setup: Arc<Setup>, jobs: usize) -> Runner {
        let slots = Arc::new(Semaphore::new(if jobs == 1 { 1 } else { 3 * jobs }));
        Runner { timing: Timing::new(&setup.options), setup, jobs, slots }
    }

    pub async fn play(&self, baseline: Arc<Baseline>, pace: Pace, plan: &Plan) -> Played {
        let _slot = self.slots.acquire().await;
        play(self.setup.clone(), baseline, self.timing, pace, plan).await
    }

    /// On a task of its own, which ends if this is dropped.
    async fn play_clean(&self, story: &[Step], linger: Duration) -> Played {
        let (runner, plan, mut task) = (self.clone(), Plan::clean(story), tokio::task::JoinSet::new());
        task.spawn(async move { runner.play(Arc::default(), Pace::Clean { linger }, &plan).await });
        task.join_all().await.remove(0)
    }
}

/// A cluster as a run has left it, with its operator still running.
pub struct Kept(Run);

impl Kept {
    pub fn kubeconfig(&self) -> &str {
        self.0.cluster().kubeconfig()
    }
}

pub async fn explore(options: Options, progress: &dyn Fn(Progress)) -> Report {
    let began = Instant::now();
    let search = async |runner: Runner, clean: Clean| {
        let plans = plans(&runner.setup, &clean)?;
        Search::new(runner, clean, plans).run(progress).await
    };
    let mut report = with_clean_runs(options, search).await.unwrap_or_else(Report::failed);
    report.seconds = began.elapsed().as_secs_f64();
    report
}

/// Plays the plan that the options name once, with no long wait, and leaves its cluster up.
pub async fn keep(options: Options) -> (Report, Option<Kept>) {
    let began = Instant::now();
    let once = async |runner: Runner, clean: Clean| {
        let plan = plans(&runner.setup, &clean)?.remove(0);
        let mut run = Run::prepare(runner.setup.clone(), clean.baseline.clone(), runner.timing, Pace::Quick).await?;
        let Played { record, failure } = run.play(&plan).await;
        failure.map_or(Ok(()), Err)?;
        let finding = Finding::of(&plan, &record, &record.symptoms, &clean.baseline, &runner.setup.samples);
        let (runs, seconds) = (runner.setup.runs(), began.elapsed().as_secs_f64());
        Ok((
            Report { findings: Vec::from_iter(finding), planned: 1, runs, seconds, ..Report::default() },
            Some(Kept(run)),
        ))
    };
    with_clean_runs(options, once).await.unwrap_or_else(|failure| (Report::failed(failure), None))
}

fn plans(setup: &Setup, clean: &Clean) -> Result<Vec<Plan>, Failure> {
    let Some(name) = &setup.options.replay else {
        return Ok(planner::plan(&clean.baseline, &setup.samples, &clean.stories, setup.options.vary, true));
    };
    let mut plans = planner::plan(&clean.baseline, &setup.samples, &clean.stories, true, false);
    plans.extend(clean.stories.iter().flat_map(|story| (1..=story.len()).map(|length| Plan::clean(&story[..length]))));
    let gone =
        || Failure::new(Reason::Story, format!("there is no run {name:?}; the operator may no longer make that write"));
    Ok(vec![plans.into_iter().find(|plan| plan.name == *name).ok_or_else(gone)?])
}

/// Hopes that the quiet time is long enough, and does the work while other runs linger to check that. If the operator
/// turns out to pause for longer, all begins again.
async fn with_clean_runs<T>(
    options: Options,
    work: impl AsyncFn(Runner, Clean) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let setup = Arc::new(Setup::prepare(options).await?);
    let (mut runner, notes) = trial(setup).await?;
    let mut round = 0;
    loop {
        round += 1;
        let working = async {
            let mut clean = match clean_runs(&runner).await {
                Ok(clean) => clean,
                Err(failure) => return Ok(Err(failure)),
            };
            let pause = clean.baseline.records.iter().map(|record| record.longest_pause).max().unwrap_or_default();
            clean.notes.extend(notes.clone());
            Ok(work(Runner { timing: runner.timing.allowing_for(pause), ..runner.clone() }, clean).await)
        };
        let probing = async { if round > MOST_ROUNDS { Ok(()) } else { probe(&runner).await } };
        match try_join(working, probing).await {
            Ok((outcome, ())) => return outcome,
            Err(pause) => runner.timing = runner.timing.allowing_for(pause),
        }
    }
}

/// Starts the operator once alone, so that one that cannot start says so only once. Where ports are shared, also twice
/// side by side.
async fn trial(setup: Arc<Setup>) -> Result<(Runner, Vec<String>), Failure> {
    let runner = Runner::new(setup.clone(), setup.options.jobs);
    let mut run = Run::prepare(setup.clone(), Arc::default(), runner.timing, Pace::Quick).await?;
    run.play(&Plan::clean(&[Step::Start])).await.failure.map_or(Ok(()), Err)?;
    let shares_ports = run.shares_ports();
    if shares_ports && runner.jobs > 1 && runner.play_clean(&[Step::Start], Duration::ZERO).await.failure.is_some() {
        let note = "Runs went one at a time, because they share the host's ports and a second operator does not start.";
        return Ok((Runner::new(setup, 1), vec![note.to_owned()]));
    }
    Ok((runner, Vec::new()))
}
