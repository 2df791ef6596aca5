//! `coracle up`.

use std::error::Error;
use std::io::Write as _;
use std::net::IpAddr;
use std::path::PathBuf;

use clap::Args;
use coracle_object::text::shell_word;
use futures_util::future::OptionFuture;
use tempfile::TempDir;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::cluster_flags::ClusterFlags;
use crate::etcd_flags::EtcdFlags;
use crate::kill_cleanup::KillCleanup;

const EXAMPLES: &str = "Examples:
  coracle up
  coracle up --ephemeral --port 0 --kubeconfig ./kubeconfig --apply config/crds
  coracle up --etcd http://127.0.0.1:2379 --pki-dir ./pki --kubeconfig ./kubeconfig";

/// Start a cluster, and run it until Ctrl-C, SIGTERM or SIGHUP
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Up {
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 6443, value_name = "N")]
    port: u16,

    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "IP")]
    bind_address: IpAddr,

    /// Where to write the administrator's kubeconfig, once the cluster is usable [default: in the data folder, or a temporary one]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,

    /// Where to keep keys and objects [default: $XDG_STATE_HOME/coracle, or ~/.local/state/coracle]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,

    /// Keep everything in memory, and nothing afterwards
    #[arg(long, conflicts_with = "data_dir")]
    ephemeral: bool,

    #[command(flatten)]
    cluster: ClusterFlags,

    #[command(flatten)]
    etcd: EtcdFlags,
}

impl Up {
    pub async fn run(self) -> Result<(), Box<dyn Error>> {
        crate::open_files::raise_limit();
        // Listening from the start, so that a signal sent the moment the kubeconfig appears is not missed.
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut hangup = heeds_hangup().then(|| signal(SignalKind::hangup())).transpose()?;
        let stopped = async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                Some(_) = OptionFuture::from(hangup.as_mut().map(Signal::recv)) => {}
            }
        };
        tokio::pin!(stopped);

        let mut builder = self.cluster.builder().bind_address(self.bind_address).port(self.port);
        let has_folder = !self.ephemeral && !self.etcd.is_given();
        builder = self.etcd.configure(builder);
        let data_dir = has_folder.then(|| self.data_dir.map_or_else(usual_data_dir, Ok)).transpose()?;
        let mut scratch = None;
        let kubeconfig = std::path::absolute(match (self.kubeconfig, &data_dir) {
            (Some(file), _) => file,
            (None, Some(folder)) => folder.join("kubeconfig"),
            (None, None) => {
                let made = crate::run::scratch_folder().map_err(|problem| problem + ", or give --kubeconfig")?;
                scratch.insert(made).path().join("kubeconfig")
            }
        })?;
        if let Some(folder) = data_dir {
            builder = builder.data_dir(folder);
        }

        let cluster = tokio::select! {
            started = builder.kubeconfig_file(&kubeconfig).start() => started?,
            () = &mut stopped => return Ok(()),
        };
        crate::copy::name_what_was_left_out(cluster.left_out());
        let passing = self.ephemeral.then(|| (kubeconfig.as_path(), cluster.kubeconfig()));
        let scratch = scratch.as_ref().map(TempDir::path);
        let mut kill_cleanup = (passing.is_some() || scratch.is_some()).then(|| KillCleanup::start(scratch, passing));
        OptionFuture::from(kill_cleanup.as_mut().map(|kill_cleanup| kill_cleanup.instruct(""))).await;
        // A reader that has gone away is no reason to stop the cluster.
        let _ = writeln!(
            std::io::stdout(),
            "# Coracle is up at {}\nexport KUBECONFIG={}",
            cluster.url(),
            shell_word(&kubeconfig.to_string_lossy())
        );
        stopped.await;
        cluster.stop().await;
        OptionFuture::from(kill_cleanup.map(KillCleanup::dismiss)).await;
        Ok(())
    }
}

/// Listening for SIGHUP would undo `nohup`. Where the system does not say, the signal is left to do what it does.
fn heeds_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).is_some_and(|mask| mask & 1 == 0)
}

fn usual_data_dir() -> Result<PathBuf, &'static str> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    state
        .map(|folder| folder.join("coracle"))
        .ok_or("there is no home folder to keep data in; use --data-dir or --ephemeral")
}
