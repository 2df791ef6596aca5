//! A shell for one block, with an empty home and working folder, and a new cluster.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt as _;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, ensure};
use coracle_parity::wait_until;
use tempfile::{TempDir, tempdir};

use super::page::{Block, Pace, Page};
use crate::cluster::Coracle;
use crate::install::{self, CURRENT};
use crate::interop::harnesses;
use crate::shell;

const PRELUDE: &str = include_str!("prelude.sh");

pub struct Terminal {
    /// Holds a link to the binary under test, whatever that is named.
    _programs: TempDir,
    variables: Vec<(&'static str, OsString)>,
}

impl Terminal {
    pub fn new(coracle: &Coracle) -> Result<Terminal> {
        let programs = tempdir()?;
        symlink(coracle.path(), programs.path().join("coracle"))?;
        let tools = [install::kubectl(CURRENT)?, install::helm()?, harnesses::python_with_pytest()?];
        let own = [programs.path().to_owned(), install::servers(CURRENT)?];
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = own.into_iter().chain(tools.map(|tool| tool.with_file_name(""))).chain(env::split_paths(&inherited));
        let mut variables = vec![
            ("PATH", env::join_paths(path)?),
            ("CHECKOUT", shell::root().into()),
            ("OWN_HOME", env::var_os("HOME").unwrap_or_default()),
        ];
        variables.extend(harnesses::plugin_from_source(coracle));
        Ok(Terminal { _programs: programs, variables })
    }

    /// What the block prints, if each of its commands succeeds.
    pub fn run(&self, page: &Page, block: &Block) -> Result<String> {
        let home = tempdir()?;
        let (folder, log) = (home.path().join("work"), home.path().join("log"));
        fs::create_dir(&folder)?;
        for (name, text) in page.blocks.iter().filter_map(|other| Some((other.file.as_ref()?, &other.text))) {
            let file = folder.join(name);
            fs::create_dir_all(file.with_file_name(""))?;
            fs::write(file, text)?;
        }
        let typed = block.script().replace("PATH_TO_CORACLE", "\"$CHECKOUT\"");
        let script = [PRELUDE, &block.given.join("\n"), &typed, &block.then.join("\n")].join("\n");

        let (mut bash, output) = (shell::outside_cargo("bash"), fs::File::create(&log)?);
        bash.args(["-c", &script]).current_dir(&folder).envs(self.variables.iter().cloned()).env("HOME", home.path());
        // The prelude ends the whole group when the shell exits.
        let mut bash = bash.process_group(0).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn()?;
        let minutes = if block.pace() == Some(Pace::Slow) { 40 } else { 4 };
        if !wait_until(Duration::from_secs(60 * minutes), || Ok(bash.try_wait()?.is_some()))? {
            shell::output(Command::new("kill").args(["-s", "KILL", "--", &format!("-{}", bash.id())]))?;
        }
        let (status, printed) = (bash.wait()?, String::from_utf8_lossy(&fs::read(log)?).into_owned());
        ensure!(status.success(), "it ended with {status}:\n{printed}");
        Ok(printed)
    }
}
