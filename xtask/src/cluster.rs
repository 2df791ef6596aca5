//! Throw-away clusters on loopback: upstream's, or Coracle.
//!
//! Start at `Cluster` below, which `coracle` and `upstream` each start.

mod coracle;
mod etcd;
mod fleet;
mod processes;
mod proxy;
mod upstream;
mod usage;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
pub use coracle::{Coracle, Profile};
use coracle_parity::{Client, Needs};
pub use etcd::{Etcd, lasting_port};
pub use fleet::Fleet;
pub use processes::Processes;
pub use upstream::{Reference, start_upstream, start_upstream_api_server};

/// A usable cluster. Dropping it kills what was started for it, and removes its files.
pub struct Cluster {
    pub client: Client,
    pub kubeconfig: PathBuf,
    /// From the first process's start until a Pod could be created.
    pub start_time: Duration,
    processes: Processes,
}

impl Cluster {
    /// A cluster that someone else runs.
    fn adopt(kubeconfig: &Path) -> Result<Cluster> {
        Ok(Cluster {
            client: Client::from_file(kubeconfig)?,
            kubeconfig: kubeconfig.to_owned(),
            start_time: Duration::ZERO,
            processes: Processes::new()?,
        })
    }

    /// A path in a folder that goes with the cluster.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.processes.file(name)
    }

    pub fn resident_mebibytes(&self) -> Result<f64> {
        self.processes.resident_mebibytes()
    }

    pub fn kill(&mut self) {
        self.processes.stop_all();
    }

    /// Fails, with the end of its log, if a process has exited.
    pub fn check_alive(&mut self) -> Result<()> {
        self.processes.check_alive()
    }
}

/// For `cluster plugins`, on upstream and on Coracle.
fn plugin_flags(needs: Needs) -> Vec<String> {
    if !needs.plugins {
        return Vec::new();
    }
    let config = crate::shell::root().join("crates/coracle-parity/src/script/admission.yaml");
    vec![
        format!("--enable-admission-plugins={}", Needs::PLUGINS),
        format!("--admission-control-config-file={}", config.display()),
    ]
}

/// The same for upstream and for Coracle. The first is for upstream's other programs too.
fn feature_flags(needs: Needs) -> impl Iterator<Item = String> {
    let flags = [("feature-gates", needs.feature_gates()), ("runtime-config", needs.runtime_config())];
    flags.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("--{name}={value}"))
}
