//! `cargo xtask bench`: upstream and Coracle on the same work, in one run.
//!
//! Start at `run` below. `side` is one of the two servers, and `requests` and `workloads` hold what is timed.

mod crds;
mod density;
mod dumps;
mod exploring;
mod generator;
mod objects;
mod program;
mod report;
mod requests;
pub mod scale;
mod side;
mod training;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use self::generator::{Figure, Generator};
use self::requests::Format::{Json, Protobuf};
use self::side::{Server, Side};
pub use self::training::train;
use crate::cluster::{Coracle, Profile};

/// Long enough for the work of starting to end.
const SETTLING: Duration = Duration::from_secs(3);
const PODS: usize = 5000;

/// A name with its unit, how many times better than upstream Coracle is to be, and how to measure it. Less is better.
type Row = (&'static str, Option<f64>, fn(&mut Side) -> Result<Figure>);

/// Measured in this order on one cluster, so a row finds what the earlier ones left.
const ROWS: &[Row] = &[
    ("start until usable (ms)", Some(100.0), |side| Ok(milliseconds(side.cluster.start_time).into())),
    ("idle memory (MiB)", Some(15.0), |side| {
        std::thread::sleep(SETTLING);
        side.cluster.resident_mebibytes().map(Figure::from)
    }),
    ("50 Deployments to 5,000 Pods (ms)", Some(20.0), workloads::roll_out),
    ("memory with 5,000 Pods (MiB)", Some(8.0), |side| side.cluster.resident_mebibytes().map(Figure::from)),
    ("their cascading delete (ms)", Some(20.0), workloads::cascade),
    ("create a Pod (ms)", Some(10.0), |side| requests::create_replicas(side, Json, "json")),
    ("get a Pod (ms)", Some(20.0), |side| requests::get(side, Json)),
    ("get a Pod, protobuf (ms)", None, |side| requests::get(side, Protobuf)),
    ("list 5,000 Pods (ms)", Some(10.0), |side| requests::list(side, Json)),
    ("list 5,000 Pods, protobuf (ms)", Some(15.0), |side| requests::list(side, Protobuf)),
    ("schedule 5,000 Pods on 500 nodes (ms)", Some(20.0), workloads::schedule),
    ("re-apply a Deployment (ms)", Some(10.0), requests::reapply),
    ("an update to 1,000 watchers (ms)", Some(10.0), |side| requests::fan_out(side, Json)),
    ("an update to 1,000 watchers, protobuf (ms)", None, |side| requests::fan_out(side, Protobuf)),
    ("install the CRDs (ms)", None, |side| Ok(milliseconds(crds::install(&side.cluster.client, side.crds)?).into())),
    ("write a custom resource with CEL rules (ms)", Some(10.0), requests::create_custom),
];

/// Each on a new cluster.
const APART: &[(Server, Row)] = &[
    (
        Server::Coracle,
        ("create a Pod, protobuf (ms)", None, |side| requests::create_replicas(side, Protobuf, "binary")),
    ),
    (Server::Coracle, ("create a Pod, no two alike (ms)", Some(12.0), requests::create_distinct)),
    (
        Server::CoracleOnEtcd,
        ("create a Pod, on etcd (ms)", Some(2.0), |side| requests::create_replicas(side, Json, "json")),
    ),
];

#[derive(clap::Args)]
pub struct Options {
    /// A folder of CRDs to install; the default is a generated set of Gateway API's size
    crds: Option<PathBuf>,
    /// Clusters to start on each side; a row is their median
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Also draw the ratios in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Leave upstream out, while tuning
    #[arg(long, conflicts_with = "chart")]
    only_coracle: bool,
    /// Measure only what `--program` adds to an operator's start
    #[arg(long, conflicts_with_all = ["chart", "only_coracle", "crds"])]
    only_program: bool,
    /// Only explore the controller-runtime example
    #[arg(long, conflicts_with = "chart")]
    only_exploring: bool,
    /// Only start clusters from dumps
    #[arg(long, conflicts_with_all = ["chart", "only_exploring"])]
    only_dumps: bool,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    if options.only_exploring {
        println!("{}", exploring::measure(&Coracle::find(Profile::Release)?)?);
        return Ok(ExitCode::SUCCESS);
    }
    let crds = options.crds.as_deref().map_or_else(|| Ok(crds::generate()), crds::read)?;
    let coracle = Coracle::find(Profile::Release)?;
    let program = (!options.only_dumps).then(|| program::measure(&coracle, options.runs)).transpose()?;
    let dumps = (!options.only_program).then(|| dumps::measure(&coracle, &dumps::SIZES)).transpose()?;
    program.iter().chain(&dumps).for_each(|(table, _)| println!("{table}"));
    let are_met = program.iter().chain(&dumps).all(|(_, is_met)| *is_met);
    if options.only_program || options.only_dumps {
        return Ok(if are_met { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    let generator = Generator::find(Profile::Release)?;
    let measure = |server: Server, rows: &[Row]| -> Result<Vec<Figure>> {
        let mut side = Side::start(server, &coracle, &generator, &crds)?;
        rows.iter().map(|(name, _, row)| row(&mut side).with_context(|| format!("{server:?}: {name}"))).collect()
    };
    let groups = [(Server::Coracle, ROWS)].into_iter();
    let groups = groups.chain(APART.iter().map(|(server, row)| (*server, std::slice::from_ref(row))));
    let mut lines = Vec::new();
    for (server, rows) in groups {
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        // Taking turns spreads any other load on the machine over both.
        for _ in 0..options.runs {
            theirs.extend((!options.only_coracle).then(|| measure(Server::Upstream, rows)).transpose()?);
            ours.push(measure(server, rows)?);
        }
        for (index, &(name, target, _)) in rows.iter().enumerate() {
            lines.push(report::Line { name, target, theirs: median(&theirs, index), ours: median(&ours, index) });
        }
    }
    println!("median of {} runs\n\n{}", options.runs, report::table(&lines));
    println!("{}\n{}", requests::floors(&generator)?, density::measure(&coracle, &generator)?);
    println!("{}", exploring::measure(&coracle)?);
    options.chart.as_ref().map(|file| std::fs::write(file, report::chart(&lines))).transpose()?;
    let verdict = if options.only_coracle { ExitCode::SUCCESS } else { report::verdict(&lines) };
    Ok(if are_met { verdict } else { ExitCode::FAILURE })
}

fn median(runs: &[Vec<Figure>], row: usize) -> Figure {
    let mut figures: Vec<Figure> = runs.iter().map(|run| run[row]).collect();
    figures.sort_by(|a, b| a.amount.total_cmp(&b.amount));
    figures.get(figures.len() / 2).copied().unwrap_or_default()
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
