//! `cargo xtask replay`: the parity scripts against the binary, which `cargo test` does not start.

use std::process::ExitCode;

use anyhow::Result;
use coracle_parity::{Case, load_suite, replay, suite_folder};

use crate::cluster::{Coracle, Profile};
use crate::tally::Tally;
use crate::{parallel, shell};

#[derive(clap::Args)]
pub struct Options {
    /// Only the cases with this text in their names, which are AREA/FILE/CASE
    #[arg(default_value = "")]
    filter: String,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let scripts = load_suite(&suite_folder(&shell::root()), &options.filter)?;
    let cases: Vec<&Case> = scripts.iter().flat_map(|script| &script.cases).collect();
    let coracle = Coracle::find(Profile::Debug)?;
    let tally = Tally::default();
    parallel::map(4, &cases, |case| tally.add(&case.name, on_a_new_cluster(&coracle, case)));
    Ok(tally.finish())
}

pub fn on_a_new_cluster(coracle: &Coracle, case: &Case) -> Result<()> {
    let mut cluster = coracle.start_like_upstream(case.needs)?;
    let outcome = replay(&cluster.client, case);
    cluster.check_alive().and(outcome)
}
