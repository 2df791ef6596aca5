//! `cargo xtask upstream`: a real cluster to put questions to.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::cluster::start_upstream;
use crate::install;

#[derive(clap::Args)]
pub struct Options {
    /// A release that conda-forge has; 1.17.5 serves the old workload versions
    #[arg(default_value = install::CURRENT)]
    version: String,
    /// Run the scheduler too
    #[arg(long)]
    scheduler: bool,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let kubectl = install::kubectl(&options.version)?;
    let mut cluster = start_upstream(&options.version, options.scheduler)?;
    eprintln!("Kubernetes {} is up after {:.1?}; Ctrl-C stops it", options.version, cluster.start_time);
    let (kubeconfig, bin) = (cluster.kubeconfig.display(), kubectl.parent().context("no folder")?.display());
    println!("export KUBECONFIG='{kubeconfig}' PATH='{bin}':\"$PATH\"");
    let stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&stopped))?;
    }
    while !stopped.load(Ordering::Relaxed) {
        cluster.check_alive()?;
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(ExitCode::SUCCESS)
}
