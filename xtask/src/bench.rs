//! `cargo xtask bench`: upstream and Coracle on the same work, in one run.

mod crds;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use coracle_object::Value;
use coracle_parity::Needs;

use crate::cluster::{Cluster, Coracle, Profile, start_upstream};
use crate::install;

/// Long enough for the work of starting to end.
const SETTLING: Duration = Duration::from_secs(3);

/// What the rows work on. It is made before anything is timed.
struct Inputs {
    crds: Vec<Value>,
}

/// A name with its unit, and how to measure it. Less is better.
type Row = (&'static str, fn(&Cluster, &Inputs) -> Result<f64>);

/// Measured in this order on one cluster, so a row finds what the earlier ones left.
const ROWS: &[Row] = &[
    ("start until usable (ms)", |cluster, _| Ok(milliseconds(cluster.start_time))),
    ("idle memory (MiB)", |cluster, _| {
        std::thread::sleep(SETTLING);
        cluster.resident_mebibytes()
    }),
    ("install the CRDs (ms)", |cluster, inputs| crds::install(&cluster.client, &inputs.crds).map(milliseconds)),
];

#[derive(clap::Args)]
pub struct Options {
    /// A folder of CRDs to install; the default is a generated set of Gateway API's size
    crds: Option<PathBuf>,
    /// Clusters to start on each side; a row is their median
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let inputs = Inputs { crds: options.crds.as_deref().map_or_else(|| Ok(crds::generate()), crds::read)? };
    let coracle = Coracle::find(Profile::Release)?;
    let measure = |cluster: Cluster| ROWS.iter().map(|(_, row)| row(&cluster, &inputs)).collect::<Result<Vec<f64>>>();
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    // Taking turns spreads any other load on the machine over both.
    for _ in 0..options.runs {
        theirs.push(measure(start_upstream(install::CURRENT, false)?)?);
        let data = tempfile::tempdir()?;
        let on_disk = format!("--data-dir={}", data.path().join("data").display());
        ours.push(measure(coracle.start(&[
            &on_disk,
            "--nodes=0",
            "--controllers",
            Needs::default().controllers(),
        ])?)?);
    }

    let size: usize = inputs.crds.iter().map(|crd| crd.to_string().len()).sum();
    println!("median of {} runs; {} CRDs, {} KiB as JSON\n", options.runs, inputs.crds.len(), size / 1024);
    println!("| {:28} | upstream |  Coracle |   ratio |\n|{:-<30}|---------:|---------:|--------:|", "measure", "");
    for (index, (name, _)) in ROWS.iter().enumerate() {
        let (theirs, ours) = (median(&theirs, index), median(&ours, index));
        println!("| {name:28} | {theirs:8.1} | {ours:8.1} | {:6.1}× |", theirs / ours);
    }
    Ok(ExitCode::SUCCESS)
}

fn median(runs: &[Vec<f64>], row: usize) -> f64 {
    let mut figures: Vec<f64> = runs.iter().map(|run| run[row]).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
