//! `coracle ui`, in a browser.

use std::env;

use anyhow::Result;

use super::tool::Tool;
use crate::cluster::{Coracle, start_upstream};
use crate::{install, shell};

/// With `CORACLE_SCREENSHOT=FILE`, it also takes the README's picture.
pub fn a_browser_explores_the_owner_graph(coracle: &Coracle) -> Result<()> {
    let cluster = coracle.start(&["--ephemeral"])?;
    let mut python = Tool::new(install::python_with("playwright==1.66.1")?, &cluster)?.command("");
    python.arg(shell::root().join("interop/python/page.py")).arg(coracle.path());
    python.args([install::kubectl(install::CURRENT)?, install::chromium()?]);
    python.args(env::var_os("CORACLE_SCREENSHOT").map(std::path::absolute).transpose()?);
    shell::output(&mut python).map(drop)
}

pub fn the_page_follows_upstream_1_34_and_1_17(coracle: &Coracle) -> Result<()> {
    [install::CURRENT, install::LEGACY].into_iter().try_for_each(|version| {
        let cluster = start_upstream(version, false)?;
        let mut python = Tool::new("python3".into(), &cluster)?.command("");
        python.arg(shell::root().join("interop/python/page_answers.py")).arg(coracle.path());
        shell::output(python.arg(install::kubectl(version)?)).map(drop)
    })
}
