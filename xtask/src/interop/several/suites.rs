//! The suites that `cargo test` runs in memory, on an etcd.

use anyhow::{Result, ensure};

use crate::cluster::{Coracle, Etcd};
use crate::shell;

pub fn the_store_suite_passes_on_etcd(_: &Coracle) -> Result<()> {
    run(&["--test=store", "--", "--ignored", "etcd"])
}

pub fn no_create_outlives_its_namespace_or_definition_on_etcd(_: &Coracle) -> Result<()> {
    run(&["--test=webhooks", "--", "--ignored", "etcd"])
}

pub fn what_a_release_stored_in_etcd_opens(_: &Coracle) -> Result<()> {
    run(&["--test=up", "--", "--ignored", "etcd_prefix"])
}

pub fn the_parity_suite_passes_on_etcd(_: &Coracle) -> Result<()> {
    run(&["--test=parity"])
}

fn run(arguments: &[&str]) -> Result<()> {
    let etcd = Etcd::start_plain()?;
    let mut cargo = shell::cargo();
    // The whole workspace's features include etcd, and are what `cargo test` has built already.
    cargo.current_dir(shell::root()).args(["test", "--workspace", "--quiet"]).args(arguments);
    cargo.env("CORACLE_BACKEND", "etcd").env("CORACLE_ETCD", etcd.url(etcd.members[0].port));
    let printed = shell::output(&mut cargo)?;
    let result = printed.lines().rfind(|line| line.starts_with("test result: ok."));
    ensure!(result.is_some_and(|line| !line.contains(" 0 passed")), "no test ran:\n{printed}");
    println!("{}", result.unwrap_or_default());
    Ok(())
}
