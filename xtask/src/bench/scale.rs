//! `cargo xtask scale` and `cargo xtask churn`: Coracle alone, at Kubernetes' ceiling and over time.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use coracle_parity::{Client, Request, wait_until};

use super::milliseconds;
use super::objects::{self, count_pods, has_pod};
use super::report::number;
use crate::cluster::{Coracle, Profile};

const PODS_PER_NODE: usize = 30;
const PATIENCE: Duration = Duration::from_secs(900);
const IDLE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Options {
    /// The numbers of Pods, each with a node for every 30
    #[arg(long, value_delimiter = ',', default_value = "1500,15000,150000")]
    pods: Vec<usize>,
}

#[derive(clap::Args)]
pub struct Churn {
    #[arg(long, default_value_t = 60)]
    minutes: u64,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let coracle = Coracle::find(Profile::Release)?;
    println!(
        "| Pods | Deployments | all Running (s) | most memory (MiB) | p99 read meanwhile (ms) | idle CPU (%) | restart (s) | all deleted (s) |"
    );
    println!("|{}", "--:|".repeat(8));
    for &pods in &options.pods {
        for deployments in [pods.div_ceil(100), 1] {
            let figures = measure(&coracle, deployments, pods / deployments)?.map(|figure| number(Some(figure)));
            println!("| {pods} | {deployments} | {} |", figures.join(" | "));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn wait(done: impl FnMut() -> Result<bool>) -> Result<()> {
    ensure!(wait_until(PATIENCE, done)?, "it never finished");
    Ok(())
}

fn run_pods(client: &Client, namespace: &str, deployments: usize, replicas: usize) -> Result<()> {
    objects::create_deployments(client, namespace, deployments, replicas)?;
    wait(|| Ok(count_pods(client, namespace)? == deployments * replicas))?;
    wait(|| Ok(!has_pod(client, namespace, "status.phase%21%3DRunning")?))
}

pub fn measure(coracle: &Coracle, deployments: usize, replicas: usize) -> Result<[f64; 6]> {
    let data = tempfile::tempdir()?;
    let nodes = format!("--nodes={}", (deployments * replicas).div_ceil(PODS_PER_NODE));
    let start = || coracle.start(&[&format!("--data-dir={}", data.path().display()), &nodes]);
    let (cluster, is_done) = (start()?, AtomicBool::new(false));
    let (running, mut reads) = std::thread::scope(|scope| {
        let reader = scope.spawn(|| time_reads(&cluster.client, &is_done));
        let began = Instant::now();
        let running = run_pods(&cluster.client, "default", deployments, replicas).map(|()| began.elapsed());
        is_done.store(true, Ordering::Relaxed);
        anyhow::Ok((running?, reader.join().map_err(|_| anyhow!("the reader panicked"))??))
    })?;
    reads.sort_unstable();

    cluster.client.expect(&Request::new("POST", "/coracle/v1/settle"))?;
    let cpu = || cluster.cpu_time().context("this measure needs Linux");
    let before = cpu()?;
    sleep(IDLE);
    let idle = (cpu()? - before).div_duration_f64(IDLE) * 100.0;
    let memory = cluster.peak_mebibytes().context("this measure needs Linux")?;

    drop(cluster);
    let (cluster, began) = (start()?, Instant::now());
    objects::delete_deployments(&cluster.client, "default", deployments)?;
    wait(|| Ok(!has_pod(&cluster.client, "default", "")?))?;
    let read = reads.get(reads.len() * 99 / 100).copied().map_or(0.0, milliseconds);
    Ok([running.as_secs_f64(), memory, read, idle, cluster.start_time.as_secs_f64(), began.elapsed().as_secs_f64()])
}

/// A Node, and a page of Pods, in turns.
fn time_reads(client: &Client, is_done: &AtomicBool) -> Result<Vec<Duration>> {
    let reads = ["/api/v1/nodes/coracle-1", "/api/v1/pods?limit=20&fieldSelector=metadata.namespace%3Ddefault"];
    let mut times = Vec::new();
    for path in reads.iter().cycle().take_while(|_| !is_done.load(Ordering::Relaxed)) {
        let began = Instant::now();
        ensure!(client.send_unparsed(&Request::new("GET", *path))?.0 == 200, "cannot read {path}");
        times.push(began.elapsed());
        sleep(Duration::from_millis(10));
    }
    Ok(times)
}

/// Every other second, a new namespace gets 200 running Pods, and is deleted.
pub fn churn(options: &Churn) -> Result<ExitCode> {
    const ROUNDS_PER_MINUTE: u64 = 30;
    let data = tempfile::tempdir()?;
    let cluster = Coracle::find(Profile::Release)?.start(&[&format!("--data-dir={}", data.path().display())])?;
    let (client, began) = (&cluster.client, Instant::now());
    println!("| minute | Pods so far | memory (MiB) | data file (MiB) |\n|--:|--:|--:|--:|");
    for round in 1..=options.minutes * ROUNDS_PER_MINUTE {
        let (namespace, minute) = (format!("round-{round}"), round / ROUNDS_PER_MINUTE);
        objects::create_namespace(client, &namespace)?;
        run_pods(client, &namespace, 10, 20)?;
        let path = format!("/api/v1/namespaces/{namespace}");
        client.expect(&Request::new("DELETE", &path))?;
        wait(|| Ok(client.get(&path)?.code == 404))?;
        sleep(Duration::from_secs(round * 60 / ROUNDS_PER_MINUTE).saturating_sub(began.elapsed()));
        if round % (5 * ROUNDS_PER_MINUTE) == 0 || round == ROUNDS_PER_MINUTE {
            let file = std::fs::metadata(data.path().join("objects.redb"))?.len() as f64 / f64::from(1 << 20);
            println!("| {minute} | {} | {:.0} | {file:.1} |", round * 200, cluster.resident_mebibytes()?);
        }
    }
    Ok(ExitCode::SUCCESS)
}
