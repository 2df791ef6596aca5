//! `coracle ui`, in a browser.

use std::env;

use anyhow::Result;

use super::tool::Tool;
use crate::cluster::Coracle;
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
