//! Many `clusters` at once in this process, and forks of a `snapshot` file.

use std::time::Instant;

use anyhow::{Context, Result};
use coracle::{Builder, Cluster, Snapshot};
use coracle_object::{Value, value};

use crate::percentile;

const FORKS: usize = 20;

pub async fn run(job: &Value) -> Result<Value> {
    let mut result = value!({ "started": start_many(&Cluster::builder(), job["clusters"].int() as usize).await? });
    let file = job["snapshot"].str();
    result.set("forkedFromFile", start_many(&Cluster::builder().restore_file(file), FORKS).await?);
    result.set("forked", start_many(&Cluster::builder().restore(&Snapshot::load(file)?), FORKS).await?);
    Ok(result)
}

/// One after another. All are still running when memory is measured.
async fn start_many(builder: &Builder, count: usize) -> Result<Value> {
    let (before, mut clusters, mut times) = (resident_mebibytes()?, Vec::new(), Vec::new());
    for _ in 0..count {
        let began = Instant::now();
        clusters.push(builder.clone().start().await?);
        times.push(began.elapsed());
    }
    let each = (resident_mebibytes()? - before) / count as f64;
    Ok(value!({ "median": percentile(times.clone(), 50), "p99": percentile(times, 99), "mebibytes": each }))
}

fn resident_mebibytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status").context("this measure needs Linux")?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
    Ok(size.context("no resident size")?.parse::<f64>()? / 1024.0)
}
