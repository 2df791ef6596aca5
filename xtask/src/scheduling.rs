//! `cargo xtask scheduling`: generated clusters, on which upstream's scheduler and Coracle's must decide alike.

mod pods;
mod scenario;

use std::fs;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use coracle_parity::{Answers, Case, Client, Needs, Pace, Script, Session, report, suite_folder};

use crate::cluster::{Coracle, Profile, Reference};
use crate::shell;
use crate::tally::Tally;

#[derive(clap::Args)]
pub struct Options {
    /// How many scenarios
    #[arg(long, default_value_t = 20)]
    count: u64,
    /// That of the first scenario; each next one has the next
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Keep the scenarios in the parity suite, with upstream's answers
    #[arg(long, value_name = "AREA/TOPIC")]
    write: Option<String>,
    #[command(flatten)]
    reference: Reference,
}

fn ask(client: &Client, pace: Pace, case: &Case) -> Result<Answers> {
    let mut answers = Answers::new();
    Session::run(client, pace, case, &mut answers).map(|()| answers)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let name = options.write.as_deref().unwrap_or("scheduler/generated");
    let cases: String = (options.seed..).take(options.count.try_into()?).map(scenario::case).collect();
    let file = suite_folder(&shell::root()).join(name).with_extension("parity");
    let script = Script::parse(name, file, &format!("{}{cases}", scenario::PREAMBLE))?;

    let needs = Needs { scheduler: true, ..Needs::default() };
    let (coracle, upstream) =
        (Coracle::find(Profile::Debug)?.start_like_upstream(needs)?, options.reference.cluster(needs)?);
    let (tally, mut answered) = (Tally::default(), Vec::new());
    for case in &script.cases {
        let outcome = ask(&upstream.client, Pace::UPSTREAM, case).and_then(|expected| {
            let differences = report(case, &expected, &ask(&coracle.client, Pace::CORACLE, case)?);
            answered.push((case, expected));
            ensure!(differences.is_empty(), "- upstream, + Coracle\n{differences}");
            Ok(())
        });
        tally.add(&case.name, outcome);
    }
    if options.write.is_some() {
        fs::write(&script.file, script.rewritten(answered.iter().map(|(case, answers)| (*case, answers))))?;
    }
    Ok(tally.finish())
}
