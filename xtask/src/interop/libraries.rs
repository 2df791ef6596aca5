//! The programs in `interop/`, each written on one language's client library.

use std::process::Command;

use anyhow::Result;

use super::tool::Tool;
use crate::cluster::Cluster;
use crate::{install, shell};

pub fn a_client_go_informer_follows_patches(cluster: &Cluster) -> Result<()> {
    run_informer(cluster, false)
}

pub fn a_client_go_informer_starts_from_a_streaming_list(cluster: &Cluster) -> Result<()> {
    run_informer(cluster, true)
}

fn run_informer(cluster: &Cluster, streaming: bool) -> Result<()> {
    // Go links again only if what it finds there is stale.
    let program = shell::root().join("target/interop/informer");
    shell::output(
        Command::new("go").current_dir(shell::root().join("interop/go")).args(["build", "-o"]).arg(&program),
    )?;
    let mut informer = Tool::new(program, cluster)?.command("");
    shell::output(informer.env("KUBE_FEATURE_WatchListClient", streaming.to_string())).map(drop)
}

pub fn the_python_client_lists_watches_and_patches(cluster: &Cluster) -> Result<()> {
    let python = Tool::new(install::python_with("kubernetes==34.1.0")?, cluster)?;
    shell::output(python.command("").arg(shell::root().join("interop/python/client.py"))).map(drop)
}
