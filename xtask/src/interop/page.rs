//! `coracle ui`, in a browser.

use std::env;
use std::process::Command;

use anyhow::Result;

use super::tool::Tool;
use crate::cluster::{Cluster, Coracle, lasting_port, start_upstream};
use crate::{install, shell};

/// With `CORACLE_SCREENSHOT=FILE`, it also takes the README's picture.
pub fn a_browser_explores_the_owner_graph(coracle: &Coracle) -> Result<()> {
    let cluster = coracle.start(&["--ephemeral"])?;
    let screenshot = env::var_os("CORACLE_SCREENSHOT").map(std::path::absolute).transpose()?;
    shell::output(in_browser("page.py", coracle, &cluster)?.args(screenshot)).map(drop)
}

pub fn a_browser_is_cut_off_and_recovers(coracle: &Coracle) -> Result<()> {
    // The script starts clusters of its own, and needs only this one's folder.
    let mut cluster = coracle.start(&["--ephemeral"])?;
    cluster.kill();
    let mut python = in_browser("page_contact.py", coracle, &cluster)?;
    shell::output(python.env("KUBECONFIG", cluster.scratch("own")).arg(lasting_port()?.to_string())).map(drop)
}

pub fn a_browser_follows_upstream(coracle: &Coracle) -> Result<()> {
    let cluster = start_upstream(install::CURRENT, false)?;
    // It is started second, after etcd.
    let api_server = cluster.process_ids()[1];
    shell::output(in_browser("page_upstream.py", coracle, &cluster)?.arg(api_server.to_string())).map(drop)
}

pub fn the_page_follows_upstream_1_17(coracle: &Coracle) -> Result<()> {
    let cluster = start_upstream(install::LEGACY, false)?;
    let mut python = Tool::new("python3".into(), &cluster)?.command("");
    python.arg(shell::root().join("interop/python/page_answers.py")).arg(coracle.path());
    shell::output(python.arg(install::kubectl(install::LEGACY)?)).map(drop)
}

fn in_browser(script: &str, coracle: &Coracle, cluster: &Cluster) -> Result<Command> {
    let mut python = Tool::new(install::python_with("playwright==1.66.1")?, cluster)?.command("");
    python.arg(shell::root().join("interop/python").join(script)).arg(coracle.path());
    python.args([install::kubectl(install::CURRENT)?, install::chromium()?]);
    Ok(python)
}
