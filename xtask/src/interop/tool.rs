//! A client program, aimed at a test's cluster and kept away from the developer's own settings.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use coracle_parity::wait_until;

use crate::cluster::Cluster;
use crate::{install, shell};

/// Its arguments are written as one string, and split at spaces.
pub struct Tool {
    program: PathBuf,
    kubeconfig: PathBuf,
    /// Its home, and its working folder.
    folder: PathBuf,
}

impl Tool {
    pub fn new(program: PathBuf, cluster: &Cluster) -> Result<Tool> {
        let folder = cluster.scratch("home");
        fs::create_dir_all(&folder)?;
        Ok(Tool { program, kubeconfig: cluster.kubeconfig.clone(), folder })
    }

    pub fn kubectl(cluster: &Cluster) -> Result<Tool> {
        Tool::new(install::kubectl(install::CURRENT)?, cluster)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.folder.join(name), text)?)
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments.split_whitespace()).current_dir(&self.folder).env_clear();
        command.env("HOME", &self.folder).env("KUBECONFIG", &self.kubeconfig);
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    pub fn run(&self, arguments: &str) -> Result<String> {
        shell::output(&mut self.command(arguments))
    }

    /// It succeeds, and prints each of these parts.
    pub fn prints(&self, arguments: &str, parts: &[&str]) -> Result<()> {
        check_parts(arguments, &self.run(arguments)?, parts)
    }

    /// It exits with status 1, and prints each of these parts.
    pub fn fails_with(&self, arguments: &str, parts: &[&str]) -> Result<()> {
        let output = shell::attempt(&mut self.command(arguments))?;
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(output.status.code() == Some(1), "`{arguments}` ended with {}:\n{printed}", output.status);
        check_parts(arguments, &printed, parts)
    }

    /// It comes to print exactly these words.
    pub fn comes_to(&self, arguments: &str, wanted: &str) -> Result<()> {
        let mut printed = String::new();
        let came = wait_until(Duration::from_secs(60), || {
            printed = squeeze(&self.run(arguments)?);
            Ok(printed == wanted)
        })?;
        ensure!(came, "`{arguments}` still prints `{printed}`, and not `{wanted}`");
        Ok(())
    }
}

fn check_parts(arguments: &str, printed: &str, parts: &[&str]) -> Result<()> {
    let squeezed = squeeze(printed);
    for part in parts {
        ensure!(squeezed.contains(part), "`{arguments}` did not print `{part}`:\n{printed}");
    }
    Ok(())
}

/// The width of a column is no concern of a test.
fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
