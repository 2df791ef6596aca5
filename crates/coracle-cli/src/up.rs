//! `coracle up`.

use std::error::Error;
use std::io::Write as _;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use clap::Args;
use coracle::Cluster;
use tokio::signal::unix::{SignalKind, signal};

const EXAMPLES: &str = "Examples:
  coracle up
  coracle up --ephemeral --port 0 --kubeconfig ./kubeconfig --apply config/crds";

/// Start a cluster, and run it until Ctrl-C or SIGTERM
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Up {
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 6443, value_name = "N")]
    port: u16,

    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "IP")]
    bind_address: IpAddr,

    /// Where to write the administrator's kubeconfig, once the cluster is usable [default: in the data folder]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,

    /// Where to keep keys and objects [default: $XDG_STATE_HOME/coracle, or ~/.local/state/coracle]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,

    /// Keep everything in memory, and nothing afterwards
    #[arg(long, conflicts_with = "data_dir")]
    ephemeral: bool,

    /// How many simulated nodes to run
    #[arg(long, default_value_t = 3, value_name = "N")]
    nodes: usize,

    /// Which controllers to run: all, ownership, none, or a list such as all,-scheduler,-node-lifecycle
    #[arg(long, default_value = "all", value_name = "LIST", allow_hyphen_values = true)]
    controllers: String,

    /// Apply a file, or the files under a folder, at start; CRDs and Namespaces go first. May be repeated
    #[arg(long, value_name = "PATH")]
    apply: Vec<PathBuf>,

    /// Admission plugins to switch on, beside Kubernetes' default ones
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    enable_admission_plugins: Vec<String>,

    /// Admission plugins to switch off
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    disable_admission_plugins: Vec<String>,

    /// Append an audit event for each request to this file
    #[arg(long, value_name = "FILE")]
    audit_log_path: Option<PathBuf>,

    /// Accept the bearer tokens in a CSV file of token,user,uid,"group1,group2"
    #[arg(long, value_name = "FILE")]
    token_auth_file: Option<PathBuf>,

    /// Sign ServiceAccount tokens with this PEM key, RSA or P-256 [default: the cluster's own P-256 key]
    #[arg(long, value_name = "FILE")]
    service_account_signing_key_file: Option<PathBuf>,

    /// Send the webhook calls for a Service to a local process. May be repeated
    #[arg(long, value_name = "NS/NAME=HOST:PORT")]
    route_service: Vec<String>,

    /// Also serve the workload kinds in extensions/v1beta1, apps/v1beta1 and apps/v1beta2
    #[arg(long)]
    legacy_apis: bool,
}

impl Up {
    pub async fn run(self) -> Result<(), Box<dyn Error>> {
        // Listening from the start, so that a signal sent the moment the kubeconfig appears is not missed.
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let stopped = async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };
        tokio::pin!(stopped);

        let mut builder = Cluster::builder()
            .bind_address(self.bind_address)
            .port(self.port)
            .nodes(self.nodes)
            .controllers(self.controllers)
            .descriptions(crate::descriptions::LOAD)
            .legacy_apis(self.legacy_apis);
        builder = self.apply.into_iter().fold(builder, coracle::Builder::apply);
        builder = self.token_auth_file.into_iter().fold(builder, coracle::Builder::token_auth_file);
        builder = self
            .service_account_signing_key_file
            .into_iter()
            .fold(builder, coracle::Builder::service_account_signing_key_file);
        builder = self.route_service.into_iter().fold(builder, coracle::Builder::route_service);
        builder = self.enable_admission_plugins.into_iter().fold(builder, coracle::Builder::enable_admission_plugin);
        builder = self.disable_admission_plugins.into_iter().fold(builder, coracle::Builder::disable_admission_plugin);
        builder = self.audit_log_path.into_iter().fold(builder, coracle::Builder::audit_log_path);
        let data_dir = (!self.ephemeral).then(|| self.data_dir.map_or_else(usual_data_dir, Ok)).transpose()?;
        let scratch;
        let kubeconfig = std::path::absolute(match (self.kubeconfig, &data_dir) {
            (Some(file), _) => file,
            (None, Some(folder)) => folder.join("kubeconfig"),
            (None, None) => {
                scratch = tempfile::Builder::new().prefix("coracle-").tempdir()?;
                scratch.path().join("kubeconfig")
            }
        })?;
        if let Some(folder) = data_dir {
            builder = builder.data_dir(folder);
        }

        let cluster = tokio::select! {
            started = builder.kubeconfig_file(&kubeconfig).start() => started?,
            () = &mut stopped => return Ok(()),
        };
        // A reader that has gone away is no reason to stop the cluster.
        let _ = writeln!(
            std::io::stdout(),
            "# Coracle is up at {}\nexport KUBECONFIG={}",
            cluster.url(),
            shell_word(&kubeconfig)
        );
        stopped.await;
        cluster.stop().await;
        Ok(())
    }
}

fn usual_data_dir() -> Result<PathBuf, &'static str> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    state
        .map(|folder| folder.join("coracle"))
        .ok_or("there is no home folder to keep data in; use --data-dir or --ephemeral")
}

fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|character| character.is_ascii_alphanumeric() || "/._-+".contains(character));
    if is_plain { text.into_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
