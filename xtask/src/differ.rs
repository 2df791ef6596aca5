//! `cargo xtask differ`: finds generated objects that upstream and Coracle answer differently.
//!
//! Start at `run` below. `generate` makes an object, `compare` judges the two answers, and `shrink` reduces a
//! disagreement.

mod compare;
mod difference;
mod fields;
mod findings;
mod generate;
mod kinds;
mod plan;
mod plausible;
mod script;
mod sequences;
mod shrink;
mod summary;
mod trial;
mod wrong;

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use coracle_parity::{Needs, Pace, Session};

use self::compare::Servers;
use self::findings::Findings;
use self::kinds::Kind;
use self::plan::Plan;
use self::summary::Summary;
use self::trial::Trial;
use crate::cluster::{Coracle, Profile, Reference};
use crate::{parallel, record};

const TRIALS_AT_ONCE: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    /// Repeats an earlier run that had the same kinds and count; the default is a fresh seed
    #[arg(long)]
    seed: Option<u64>,
    /// How many objects or sequences to send, over all kinds
    #[arg(long, default_value_t = 2000)]
    count: usize,
    /// The release and gates, in the words of a parity script's `cluster` line, such as 1.33 or "1.34 all-gates"
    #[arg(long, value_name = "NEEDS", default_value = "", conflicts_with = "sequences")]
    cluster: String,
    /// Only these kinds, such as Pod,Service
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// How many causes to shrink and print, the commonest first
    #[arg(long, default_value_t = 30)]
    show: usize,
    /// Add the printed cases to this script of the parity suite, and record them
    #[arg(long, value_name = "AREA/TOPIC")]
    write: Option<String>,
    /// Ask only upstream, and list its commonest refusals: they show which plausible values are missing
    #[arg(long, conflicts_with = "write")]
    upstream_only: bool,
    /// Send sequences of writes to stored objects, on an upstream of this run's own, and compare after each step
    #[arg(long, conflicts_with_all = ["write", "upstream_only"])]
    sequences: bool,
    /// Take the sequences' kinds and seeds from the CRDs and manifests in this folder
    #[arg(long, value_name = "FOLDER", requires = "sequences")]
    from: Option<PathBuf>,
    #[command(flatten)]
    reference: Reference,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let seed = options.seed.unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000);
    println!("seed {seed}");
    if options.sequences {
        return sequences::run(options, seed);
    }
    let mut needs = Needs::default();
    options.cluster.split_whitespace().try_for_each(|need| needs.add(need))?;
    let kinds = kinds::load(&options.kind, needs)?;
    let start = || Coracle::find(Profile::Debug)?.start_like_upstream(needs);
    let mut coracle = (!options.upstream_only).then(start).transpose()?;
    let upstream = options.reference.cluster(needs)?;
    let client = coracle.as_ref().map(|cluster| cluster.client.clone());
    let servers =
        Servers { upstream: &upstream.client, coracle: client.as_ref(), namespace: Session::fresh_namespace() };
    let open = |client| Session::open(client, Pace::UPSTREAM, servers.namespace.clone());
    let sessions = servers.clients().map(open).collect::<Result<Vec<_>>>()?;

    let plan = Plan::new(&kinds, options.count, seed);
    let (mut summary, mut findings) = (Summary::default(), Findings::default());
    for (kind, trials) in kinds.iter().zip(&plan.trials) {
        let outcome = try_all(&servers, kind, trials, &mut summary, &mut findings);
        coracle.iter_mut().try_for_each(|cluster| cluster.check_alive())?;
        outcome.with_context(|| format!("while trying {}", kind.name))?;
    }
    findings.keep_commonest(options.show);
    findings.shrink(&servers)?;
    drop(sessions);

    findings.print();
    summary.print(options, &plan);
    if let Some(topic) = options.write.as_ref().filter(|_| !findings.examples().is_empty()) {
        script::append(topic, &options.cluster, findings.examples())?;
        record::missing(topic, &upstream.client)?;
    }
    Ok(if summary.is_close_enough() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn try_all<'a>(
    servers: &Servers,
    kind: &Kind,
    trials: &[Trial<'a>],
    summary: &mut Summary,
    findings: &mut Findings<'a>,
) -> Result<()> {
    let (updates, creates): (Vec<_>, Vec<_>) = trials.iter().partition(|trial| trial.update.is_some());
    let judge_all = |trials: &[&Trial]| parallel::map(TRIALS_AT_ONCE, trials, |trial| servers.judge(trial));
    // Creates go first, since the objects to update take their names.
    let mut verdicts = judge_all(&creates);
    let stored = servers.store(kind, &kind.seeds)?;
    verdicts.extend(judge_all(&updates));
    drop(stored);
    for (trial, verdict) in creates.into_iter().chain(updates).zip(verdicts) {
        let Some(verdict) = verdict.with_context(|| trial.describe())? else {
            summary.unanswered += 1;
            continue;
        };
        summary.add(trial, &verdict);
        findings.add(trial, verdict);
    }
    Ok(())
}
