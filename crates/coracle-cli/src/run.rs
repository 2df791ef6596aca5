//! `coracle run`.

mod child;
mod environment;
pub mod summary;

use std::error::Error;
use std::ffi::OsString;
use std::net::IpAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;
use coracle::Builder;
use coracle_release::Version;
use tempfile::TempDir;

pub use self::child::{Signals, supervise};
pub use self::environment::own_variables;
use crate::cluster_flags::ClusterFlags;
use crate::releases;

const EXAMPLES: &str = "The exit code is the command's, or 128 and the number of the signal that ended it.

Examples:
  coracle run -- kubectl get nodes
  coracle run --nodes 1 --apply config/crds -- go test ./e2e/...
  coracle run --program example.com/operator=bin/manager -- ./e2e.sh
  coracle run --kubernetes-version 1.32,1.36,1.38 -- make e2e";

/// Run a command against a fresh cluster, with KUBECONFIG set, and leave nothing behind
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 0, value_name = "N")]
    port: u16,

    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "IP")]
    bind_address: IpAddr,

    /// Where to keep the administrator's kubeconfig while the command runs [default: in a temporary folder]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,

    /// Changes nothing, as the cluster is always in memory
    #[arg(long = "ephemeral")]
    _ephemeral: bool,

    #[command(flatten)]
    cluster: ClusterFlags,

    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    pub async fn run(mut self) -> Result<(), Box<dyn Error>> {
        let versions = releases::chosen(self.cluster.kubernetes_version.take())?;
        let mut signals = Signals::listen()?;
        let builder = self.cluster.builder().bind_address(self.bind_address).port(self.port);
        let run = Invocation { builder, kubeconfig: self.kubeconfig, command: self.command };
        std::process::exit(
            releases::run_each(&versions, async |version| run.exit_code(version, &mut signals).await).await?,
        )
    }
}

/// What is run, once for each release.
struct Invocation {
    builder: Builder,
    kubeconfig: Option<PathBuf>,
    command: Vec<OsString>,
}

impl Invocation {
    async fn exit_code(&self, version: Option<Version>, signals: &mut Signals) -> Result<i32, Box<dyn Error>> {
        let scratch = scratch_folder()?;
        let kubeconfig = self.kubeconfig.clone().unwrap_or_else(|| scratch.path().join("kubeconfig"));
        if kubeconfig.metadata().is_ok_and(|found| !found.is_file() || found.len() > 0) {
            return Err(
                format!("{} exists, and would be lost; choose another --kubeconfig", kubeconfig.display()).into()
            );
        }
        let kubeconfig = std::path::absolute(kubeconfig)?;

        let builder = version.iter().map(Version::to_string).fold(self.builder.clone(), Builder::kubernetes_version);
        let cluster = tokio::select! {
            started = builder.kubeconfig_file(&kubeconfig).start() => started?,
            signal = signals.next() => return Ok(128 + signal.signal),
        };
        crate::copy::name_what_was_left_out(cluster.left_out());
        let mut command = command_for(&self.command, &kubeconfig, scratch.path());
        releases::pass_on(&mut command, version);
        let code = supervise(command, signals, Some(scratch.path()), Some((&kubeconfig, cluster.kubeconfig()))).await?;
        crate::controls::summarize(&cluster.assumptions());
        summary::of_programs(&cluster, code != 0);
        if code != 0 {
            crate::controls::name_refusals(&cluster.refusals());
        }
        cluster.stop().await;
        Ok(code)
    }
}

/// A command that finds this kubeconfig, and no other cluster.
pub fn command_for(words: &[OsString], kubeconfig: &Path, scratch: &Path) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("KUBECONFIG", kubeconfig);
    environment::forget_other_clusters(&mut command);
    // Otherwise kubectl keeps a discovery cache for each port under ~/.kube, and trusts it when a port comes again.
    if std::env::var_os("KUBECACHEDIR").is_none() {
        command.env("KUBECACHEDIR", scratch.join("cache"));
    }
    command
}

pub fn scratch_folder() -> Result<TempDir, String> {
    let made = tempfile::Builder::new().prefix("coracle-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
    made.map_err(|error| format!("cannot make a temporary folder: {error}; set TMPDIR"))
}
