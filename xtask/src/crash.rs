//! `cargo xtask crash`: `kill -9` again and again, under concurrent writers and a rollout.

mod writer;

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use coracle_object::value;
use coracle_parity::{Client, Request, wait_until};

use self::writer::Writer;
use crate::cluster::{Coracle, Profile};
use crate::shell;

const PATIENCE: Duration = Duration::from_secs(120);
const WRITERS: u64 = 6;
const WEB: &str = "/apis/apps/v1/namespaces/default/deployments/web";

#[derive(clap::Args)]
pub struct Options {
    /// How many times to kill it under load
    #[arg(long, default_value_t = 200)]
    rounds: u32,

    /// Decides what is written, and how long each round lasts
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (coracle, folder) = (Coracle::find(Profile::Debug)?, tempfile::tempdir()?);
    let data_dir = format!("--data-dir={}", folder.path().display());
    let mut rng = fastrand::Rng::with_seed(options.seed);
    let mut writers: Vec<_> = (0..WRITERS).map(|number| Writer::new(number, rng.fork())).collect();
    let (mut acknowledged, mut newest) = (0, 0);
    drop(coracle.start(&[&data_dir, "--apply", &shell::root().join("examples/web.yaml").to_string_lossy()])?);
    for round in 1..=options.rounds {
        if round % 4 == 0 {
            coracle.kill_while_starting(&[&data_dir], Duration::from_millis(rng.u64(..300)))?;
        }
        let cluster = coracle.start(&[&data_dir]).with_context(|| format!("in round {round}"))?;
        let client = cluster.client.clone();
        writers.iter_mut().try_for_each(|writer| writer.check(&client)).with_context(|| format!("in round {round}"))?;
        let containers = value!([{ "name": "web", "image": format!("web:{round}") }]);
        client.expect(
            &Request::new("PATCH", WEB)
                .json(&value!({ "spec": { "template": { "spec": { "containers": containers } } } })),
        )?;

        // By count and not by time, so that a slow machine writes as much.
        let (answered, goal) = (AtomicU32::new(0), rng.u32(20..100));
        let revisions = std::thread::scope(|scope| {
            let running: Vec<_> = writers
                .iter_mut()
                .map(|writer| scope.spawn(|| writer.write_until_killed(&client, &answered)))
                .collect();
            let reached = wait_until(PATIENCE, || Ok(answered.load(Ordering::Relaxed) >= goal));
            drop(cluster);
            let revisions = running.into_iter().map(|writer| writer.join().expect("a writer panicked"));
            let revisions = revisions.collect::<Result<Vec<_>>>()?;
            ensure!(reached?, "the writes stalled in round {round}");
            Ok(revisions)
        });
        let (revisions, mut seen) = (revisions?.concat(), HashSet::new());
        let reused = revisions.iter().find(|revision| **revision <= newest || !seen.insert(**revision));
        ensure!(reused.is_none(), "revision {reused:?} was given out again in round {round}");
        acknowledged += answered.into_inner();
        newest = revisions.into_iter().fold(newest, u64::max);
    }
    let cluster = coracle.start(&[&data_dir])?;
    writers.iter_mut().try_for_each(|writer| writer.check(&cluster.client))?;
    ensure!(wait_until(PATIENCE, || has_rolled_out(&cluster.client))?, "the rollout never finished");
    let kibibytes = folder.path().join("objects.redb").metadata()?.len() >> 10;
    println!(
        "{} kills, {acknowledged} acknowledged writes: none lost, no revision reused; the file has {kibibytes} KiB",
        options.rounds
    );
    Ok(ExitCode::SUCCESS)
}

fn has_rolled_out(client: &Client) -> Result<bool> {
    let web = client.expect(&Request::new("GET", WEB))?;
    let is_whole = |count: &&str| web["status"][*count] == web["spec"]["replicas"];
    Ok(web.at("status.observedGeneration") == web.at("metadata.generation")
        && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(is_whole))
}
