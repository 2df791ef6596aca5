//! Servers that share a scratch folder, and end with it.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use coracle_parity::wait_until;
use tempfile::TempDir;

use crate::shell;

pub struct Processes {
    folder: TempDir,
    children: Vec<(&'static str, Child)>,
    /// Whether `stop_all` asks them to end, in place of killing them.
    pub(super) stops_gently: bool,
}

impl Processes {
    pub fn new() -> Result<Processes> {
        // It will hold credentials.
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("coracle-xtask-").permissions(private).tempdir()?;
        Ok(Processes { folder, children: Vec::new(), stops_gently: false })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn spawn(&mut self, name: &'static str, command: &mut Command) -> Result<()> {
        let log = File::create(self.file(&format!("{name}.log")))?;
        let child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
        let child = child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        self.children.push((name, child));
        Ok(())
    }

    /// Kills the process of this name, if there is one.
    pub fn stop(&mut self, name: &str) {
        for (_, mut child) in self.children.extract_if(.., |(own, _)| *own == name) {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }

    /// Sends a signal, such as `STOP`.
    pub fn signal(&self, name: &str, signal: &str) -> Result<()> {
        let (_, child) = &self.children[self.position(name)?];
        shell::output(Command::new("kill").args(["-s", signal, &child.id().to_string()])).map(drop)
    }

    /// Asks a process to end, and waits for that.
    pub fn terminate(&mut self, name: &str) -> Result<()> {
        self.signal(name, "TERM")?;
        self.children.remove(self.position(name)?).1.wait().map(drop).map_err(Into::into)
    }

    pub fn stop_all(&mut self) {
        while self.stops_gently
            && let Some(&(name, _)) = self.children.last()
            && self.terminate(name).is_ok()
        {}
        for (_, mut child) in self.children.drain(..).rev() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }

    /// The end of each running process's log.
    pub fn logs(&self) -> String {
        self.children.iter().map(|(name, _)| format!("\n{name}:\n{}", end_of_log(self.folder.path(), name))).collect()
    }

    fn position(&self, name: &str) -> Result<usize> {
        self.children.iter().position(|(known, _)| *known == name).with_context(|| format!("{name} is not running"))
    }

    pub fn wait_for(&mut self, what: &str, mut done: impl FnMut() -> bool) -> Result<()> {
        let came = wait_until(Duration::from_secs(180), || self.check_alive().map(|()| done()))?;
        ensure!(came, "gave up waiting for {what}");
        Ok(())
    }

    pub(super) fn ids(&self) -> Vec<u32> {
        self.children.iter().map(|(_, child)| child.id()).collect()
    }

    pub fn resident_mebibytes(&self) -> Result<f64> {
        let ids: Vec<String> = self.ids().iter().map(u32::to_string).collect();
        let sizes = shell::output(Command::new("ps").args(["-o", "rss=", "-p", &ids.join(",")]))?;
        Ok(sizes.split_whitespace().map(str::parse::<f64>).sum::<Result<f64, _>>()? / 1024.0)
    }

    pub fn check_alive(&mut self) -> Result<()> {
        for (name, child) in &mut self.children {
            if let Some(status) = child.try_wait()? {
                bail!("{name} stopped ({status}):\n{}", end_of_log(self.folder.path(), name));
            }
        }
        Ok(())
    }
}

fn end_of_log(folder: &Path, name: &str) -> String {
    let log = fs::read_to_string(folder.join(format!("{name}.log"))).unwrap_or_default();
    log[log.floor_char_boundary(log.len().saturating_sub(2000))..].to_owned()
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.stop_all();
    }
}
