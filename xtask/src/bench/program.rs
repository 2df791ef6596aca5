//! What `coracle run --program` adds to an operator's own time to its first reconciled object.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use coracle_parity::Client;

use super::milliseconds;
use crate::cluster::{Coracle, Processes};
use crate::example_operators::{self as examples, IMAGE};
use crate::{install, shell};

const SITE: &str = "/apis/example.com/v1/namespaces/default/sites/blog";
const TARGET_MILLISECONDS: f64 = 1000.0;
const PATIENCE: Duration = Duration::from_secs(60);

fn until_reconciled(client: &Client) -> Result<()> {
    client.wait_for(SITE, PATIENCE, |site| site["status"]["observedGeneration"].is_set()).map(drop)
}

/// A table of one row, and whether it meets its target.
pub fn measure(coracle: &Coracle, runs: u8) -> Result<(String, bool)> {
    let operator = examples::kube_rs()?;
    let objects = ["crd.yaml", "site.yaml"].map(|name| format!("--apply={}", examples::path(name).display()));
    let chart = shell::output(Command::new(install::helm()?).arg("template").arg(examples::path("chart")))?;

    // Started by hand, against a cluster that is up already.
    let alone = || {
        let (cluster, mut processes) = (coracle.start(&["--ephemeral", &objects[0], &objects[1]])?, Processes::new()?);
        let began = Instant::now();
        processes.spawn("operator", Command::new(&operator).env_clear().env("KUBECONFIG", &cluster.kubeconfig))?;
        until_reconciled(&cluster.client).map(|()| milliseconds(began.elapsed()))
    };
    let deployed = || {
        let mut processes = Processes::new()?;
        let (manifests, kubeconfig) = (processes.file("chart.yaml"), processes.file("kubeconfig"));
        std::fs::write(&manifests, &chart)?;
        let mut run = Command::new(coracle.path());
        run.args(["run", &format!("--program={IMAGE}={}", operator.display())]).args(&objects);
        run.arg("--apply").arg(manifests).arg("--kubeconfig").arg(&kubeconfig).args(["--", "sleep", "120"]);
        let began = Instant::now();
        processes.spawn("coracle", &mut run)?;
        processes.wait_for("Coracle's kubeconfig", || kubeconfig.exists())?;
        until_reconciled(&Client::from_file(&kubeconfig)?)?;
        let time = milliseconds(began.elapsed());
        eprint!("{}", if processes.logs().contains("without namespaces") { "(without namespaces) " } else { "" });
        processes.terminate("coracle").map(|()| time)
    };
    let median = |measure: &dyn Fn() -> Result<f64>| -> Result<f64> {
        let mut times = (0..runs).map(|_| measure()).collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        Ok(times[times.len() / 2])
    };
    let (alone, deployed) = (median(&alone)?, median(&deployed)?);
    let added = deployed - alone;
    let table = format!(
        "| to the first reconciled object (ms) | the operator alone | from `coracle run --program` | added | target |\n\
         |---|--:|--:|--:|--:|\n\
         | the example on kube-rs | {alone:.0} | {deployed:.0} | {added:.0} | under {TARGET_MILLISECONDS} |\n"
    );
    Ok((table, added < TARGET_MILLISECONDS))
}
