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

impl Profile {
    pub fn flag(self) -> &'static str {
        match self {
            Profile::Debug => "--profile=dev",
            Profile::Release => "--profile=release",
        }
    }
}

pub struct Coracle {
    path: PathBuf,
    /// It writes its counts as it exits, so it must not be killed.
    is_instrumented: bool,
}

impl Coracle {
    /// The binary that `CORACLE` names, or else a fresh build.
    pub fn find(profile: Profile) -> Result<Coracle> {
        let path = match env::var_os("CORACLE") {
            Some(named) => std::fs::canonicalize(&named).with_context(|| format!("CORACLE names {}", named.display())),
            None => {
                shell::build(&["--package=coracle-cli", profile.flag()], "coracle").context("cannot build `coracle`")
            }
        };
        Ok(Coracle { path: path?, is_instrumented: false })
    }

    pub fn instrumented(path: PathBuf) -> Coracle {
        Coracle { path, is_instrumented: true }
    }

    pub fn path(&self) -> &Path {
        &self.path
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
        processes.spawn("coracle", Command::new(&self.path).args(["up", "--port=0"]).args(flags))?;
        std::thread::sleep(after);
        processes.check_alive()
    }

    pub fn start(&self, flags: &[&str]) -> Result<Cluster> {
        let mut processes = Processes::new()?;
        processes.stops_gently = self.is_instrumented;
        let kubeconfig = processes.file("kubeconfig");
        let began = Instant::now();
        let mut up = Command::new(&self.path);
        let free_port = (!flags.iter().any(|flag| flag.starts_with("--port"))).then_some("--port=0");
        processes.spawn("coracle", up.args(["up", "--kubeconfig"]).arg(&kubeconfig).args(free_port).args(flags))?;
        processes.wait_for("Coracle's kubeconfig", || kubeconfig.exists())?;
        Ok(Cluster { start_time: began.elapsed(), client: Client::from_file(&kubeconfig)?, kubeconfig, processes })
    }
}
