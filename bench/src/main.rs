//! The parts of `cargo xtask bench` that have to be optimised themselves: the load generator, the floors, and the
//! clusters that run in process. A job is a JSON file, and its result is printed as JSON.
//!
//! Start at `load.rs`, the load generator.

mod connection;
mod density;
mod floor;
mod load;
mod watchers;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use coracle_object::{Value, json, value};
use tokio::runtime::{Builder, Runtime};

fn main() -> Result<()> {
    let file = std::env::args_os().nth(1).context("this program is run by `cargo xtask bench`")?;
    let job = json::from_slice(&std::fs::read(file)?)?;
    // The load generator leaves the other cores to the server.
    let one_thread = Builder::new_current_thread().enable_all().build()?;
    let result = match job["kind"].str() {
        "load" => one_thread.block_on(load::run(&job)),
        "watchers" => one_thread.block_on(watchers::run(&job)),
        "reply" => floor::reply(&job, &one_thread),
        "fsync" => floor::fsync(&job),
        "density" => Runtime::new()?.block_on(density::run(&job)),
        other => bail!("no job is named {other:?}"),
    };
    println!("{}", result?);
    Ok(())
}

/// The time per operation over the whole run, and the 99th percentile of the operations' own times.
fn timing(total: Duration, operations: usize, each: Vec<Duration>) -> Value {
    value!({ "each": milliseconds(total) / operations as f64, "p99": percentile(each, 99) })
}

fn percentile(mut times: Vec<Duration>, rank: usize) -> f64 {
    times.sort_unstable();
    times.get(times.len() * rank / 100).copied().map_or(0.0, milliseconds)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
