//! The `coracle` binary.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use coracle_parity::{Client, Needs};

use super::{Cluster, Processes};
use crate::shell;

#[derive(Clone, Copy)]
pub enum Profile {
    Debug,
    Release,
}

pub struct Coracle(PathBuf);

impl Coracle {
    /// The binary that `CORACLE` names, or else a fresh build.
    pub fn find(profile: Profile) -> Result<Coracle> {
        if let Some(named) = env::var_os("CORACLE") {
            let found = std::fs::canonicalize(&named);
            return found.map(Coracle).with_context(|| format!("CORACLE names {}", named.display()));
        }
        let profile = match profile {
            Profile::Debug => "--profile=dev",
            Profile::Release => "--profile=release",
        };
        shell::build(&["--package=coracle-cli", profile], "coracle").map(Coracle).context("cannot build `coracle`")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// In memory, and with the controllers that upstream runs when it is recorded.
    pub fn start_like_upstream(&self, needs: Needs) -> Result<Cluster> {
        let nodes = format!("--nodes={}", needs.simulated_nodes());
        let mut flags = vec!["--ephemeral", &nodes, "--controllers", needs.controllers()];
        flags.extend(["--service-cluster-ip-range", needs.service_range()]);
        flags.extend(needs.legacy_apis.then_some("--legacy-apis"));
        let version = format!("--kubernetes-version={}", needs.version());
        let more = [super::plugin_flags(needs), super::feature_flags(needs).collect(), vec![version]].concat();
        flags.extend(more.iter().map(String::as_str));
        self.start(&flags)
    }

    pub fn kill_while_starting(&self, flags: &[&str], after: Duration) -> Result<()> {
        let mut processes = Processes::new()?;
        processes.spawn("coracle", Command::new(&self.0).args(["up", "--port=0"]).args(flags))?;
        std::thread::sleep(after);
        processes.check_alive()
    }

    pub fn start(&self, flags: &[&str]) -> Result<Cluster> {
        let mut processes = Processes::new()?;
        let kubeconfig = processes.file("kubeconfig");
        let began = Instant::now();
        let mut up = Command::new(&self.0);
        let free_port = (!flags.iter().any(|flag| flag.starts_with("--port"))).then_some("--port=0");
        processes.spawn("coracle", up.args(["up", "--kubeconfig"]).arg(&kubeconfig).args(free_port).args(flags))?;
        processes.wait_for("Coracle's kubeconfig", || kubeconfig.exists())?;
        Ok(Cluster { start_time: began.elapsed(), client: Client::from_file(&kubeconfig)?, kubeconfig, processes })
    }
}
