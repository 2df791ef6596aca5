//! `cargo xtask record`: writes upstream's answers into the parity scripts.

use std::collections::BTreeMap;
use std::fs;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use coracle_parity::{Answers, Case, Client, Needs, Pace, Script, Session, load_suite, report, suite_folder};

use crate::cluster::Reference;
use crate::tally::Tally;
use crate::{parallel, shell};

const CASES_AT_ONCE: usize = 6;

#[derive(clap::Args)]
pub struct Options {
    /// Only the cases with this text in their names, which are AREA/FILE/CASE
    #[arg(default_value = "")]
    filter: String,
    /// Only the cases with a request that has no answer yet
    #[arg(long)]
    missing: bool,
    /// Change nothing, and fail where upstream no longer answers as recorded
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    reference: Reference,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let scripts = load_suite(&suite_folder(&shell::root()), &options.filter)?;
    let is_wanted = |case: &&Case| !options.missing || !case.is_recorded();
    let mut by_cluster: BTreeMap<Needs, Vec<&Case>> = BTreeMap::new();
    for case in scripts.iter().flat_map(|script| &script.cases).filter(is_wanted) {
        by_cluster.entry(Needs { alone: false, ..case.needs }).or_default().push(case);
    }

    let tally = Tally::default();
    let mut answered = BTreeMap::new();
    for (needs, cases) in by_cluster {
        let Some(upstream) =
            options.reference.cluster(needs).map_err(|error| tally.add::<()>("upstream", Err(error))).ok()
        else {
            continue;
        };
        let (alone, together): (Vec<_>, Vec<_>) = cases.into_iter().partition(|case| case.needs.alone);
        for (threads, cases) in [(CASES_AT_ONCE, together), (1, alone)] {
            let take = |case: &&Case| {
                let outcome = if options.check {
                    confirm(&upstream.client, case, case.recorded())
                } else {
                    record(&upstream.client, case)
                };
                Some((case.name.clone(), tally.add(&case.name, outcome)?))
            };
            answered.extend(parallel::map(threads, &cases, take).into_iter().flatten());
        }
    }
    if !options.check {
        scripts.iter().try_for_each(|script| save(script, &answered))?;
    }
    Ok(tally.finish())
}

/// Records the cases that match `filter` and lack an answer, on a cluster that is already running.
pub fn missing(filter: &str, upstream: &Client) -> Result<()> {
    let tally = Tally::default();
    for script in load_suite(&suite_folder(&shell::root()), filter)? {
        let cases: Vec<&Case> = script.cases.iter().filter(|case| !case.is_recorded()).collect();
        let take = |case: &&Case| Some((case.name.clone(), tally.add(&case.name, record(upstream, case))?));
        save(&script, &parallel::map(CASES_AT_ONCE, &cases, take).into_iter().flatten().collect())?;
    }
    Ok(())
}

/// Answers that two runs agree on. Any other would make a flaky test.
fn record(upstream: &Client, case: &Case) -> Result<Answers> {
    confirm(upstream, case, ask(upstream, case)?)
}

fn confirm(upstream: &Client, case: &Case, first: Answers) -> Result<Answers> {
    let differences = report(case, &first, &ask(upstream, case)?);
    ensure!(differences.is_empty(), "upstream answered in two ways; wait with @until, or show less:\n{differences}");
    Ok(first)
}

fn ask(upstream: &Client, case: &Case) -> Result<Answers> {
    let mut answers = Answers::new();
    let outcome = Session::run(upstream, Pace::UPSTREAM, case, &mut answers);
    // A step that cannot be taken is mostly the result of an earlier refusal.
    let refusal = answers.iter().rfind(|answer| !answer[0].starts_with('2'));
    outcome.with_context(|| refusal.map_or("stopped".to_owned(), |lines| format!("after {}\n", lines.join("\n"))))?;
    Ok(answers)
}

fn save(script: &Script, answered: &BTreeMap<String, Answers>) -> Result<()> {
    let cases: Vec<_> = script.cases.iter().filter_map(|case| Some((case, answered.get(&case.name)?))).collect();
    if cases.is_empty() {
        return Ok(());
    }
    fs::write(&script.file, script.rewritten(cases)).with_context(|| format!("cannot write {}", script.file.display()))
}
