//! The stand-in for kube-apiserver: a whole cluster, with no controllers and no nodes unless asked.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{CommandFactory as _, FromArgMatches as _, Parser};
use coracle::Builder;
use coracle_object::span;
use coracle_release::Version;

use super::go_flags::Flag;
use super::storage::Storage;
use super::{Failure, assets, cert_dir, other_flags};
use crate::cluster_flags::ClusterFlags;

/// About as long as upstream takes from marking a Pod that has no grace period to removing it.
const POD_REMOVAL_PAUSE: Duration = Duration::from_millis(3);
/// To see the mark, a controller must first finish what it is doing, which takes requests that are slowed too.
const REQUESTS_IN_A_PAUSE: u32 = 15;

const AFTER_HELP: &str = "Any other flag gets a warning, or an error if ignoring it would weaken security.

Example:
  kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certs --authorization-mode=RBAC";

/// Coracle, standing in for kube-apiserver.
#[derive(Parser)]
#[command(name = "Kubernetes", bin_name = "kube-apiserver", version = version().unwrap_or(Version::DEFAULT).git_version())]
#[command(args_override_self = true, after_help = AFTER_HELP)]
#[command(mut_arg("nodes", |nodes| nodes.default_value("0").help("How many simulated nodes to run; also CORACLE_NODES")))]
#[command(mut_arg("controllers", |list| list.default_value("none").help("Which controllers to run; also CORACLE_CONTROLLERS")))]
#[command(mut_arg("authorization_mode", |modes| modes.default_value("AlwaysAllow").help("Any of RBAC, Node, AlwaysAllow and AlwaysDeny")))]
// As upstream's, it remembers no flag from one start to the next.
#[command(mut_arg("legacy_apis", |switch| switch.default_value("false")))]
#[command(mut_arg("feature_gates", |list| list.default_value("").hide_default_value(true)))]
#[command(mut_arg("runtime_config", |list| list.default_value("").hide_default_value(true)))]
#[command(mut_arg("service_node_port_range", |ports| ports.default_value("30000-32767").hide_default_value(true)))]
struct ApiServer {
    /// The port to listen on
    #[arg(long, default_value_t = 6443, value_name = "N")]
    secure_port: u16,

    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "IP")]
    bind_address: IpAddr,

    /// The folder with apiserver.crt and apiserver.key, which are made if both are missing
    #[arg(long, value_name = "DIR")]
    cert_dir: Option<PathBuf>,

    #[command(flatten)]
    storage: Storage,

    /// Run only these admission plugins
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    admission_control: Vec<String>,

    /// Make each request wait this long, for a suite that counts on a slower server; also CORACLE_LATENCY
    #[arg(long, default_value = "0s", value_name = "DURATION", value_parser = span::parse)]
    latency: Duration,

    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(flags: Vec<Flag>) -> Result<(), Failure> {
    let server = ApiServer::read(from_environment()?.into_iter().chain(flags))?;
    super::suite::note_start();
    let _cluster = server.builder().await?.start().await?;
    std::future::pending().await
}

/// By the variable, or else by the folder that `coracle envtest` filled.
fn version() -> Result<Version, String> {
    let chosen = crate::releases::from_environment().or_else(assets::chosen_version);
    let parsed = chosen.map_or(Ok(Version::DEFAULT), |text| text.parse());
    parsed.map_err(|problem| format!("invalid {}: {problem}", crate::releases::VARIABLE))
}

/// A suite passes its environment on, so these need no change to it. An empty one is not set.
fn from_environment() -> Result<Vec<Flag>, String> {
    let [nodes, controllers, latency, programs] =
        ["CORACLE_NODES", "CORACLE_CONTROLLERS", "CORACLE_LATENCY", "CORACLE_PROGRAMS"]
            .map(|name| std::env::var(name).unwrap_or_default());
    if !nodes.is_empty() && nodes.parse::<usize>().is_err() {
        return Err(format!("invalid CORACLE_NODES: {nodes:?} is not a number of nodes, such as 3"));
    }
    if !latency.is_empty() {
        span::parse(&latency).map_err(|problem| format!("invalid CORACLE_LATENCY: {problem}"))?;
    }
    let programs = programs.split(',').map(|program| ("program", program.to_owned()));
    let flags = [("nodes", nodes), ("controllers", controllers), ("latency", latency)].into_iter().chain(programs);
    Ok(flags.map(|(name, value)| Flag { name: name.into(), value: Some(value) }).collect())
}

impl ApiServer {
    /// Gives clap the flags that it knows, in its own spelling, and judges the others.
    fn read(flags: impl Iterator<Item = Flag>) -> Result<ApiServer, String> {
        let mut command = ApiServer::command();
        command.build();
        let mut known = vec!["kube-apiserver".to_owned()];
        for flag in flags {
            let name = if flag.asks_for_help() { "help" } else { &flag.name };
            match (command.get_arguments().find(|argument| argument.get_long() == Some(name)), &flag.value) {
                // To Go, an empty value is the same as none.
                (_, Some(value)) if value.is_empty() => {}
                (None, _) => other_flags::warning(&flag)?.into_iter().for_each(|warning| tracing::warn!("{warning}")),
                (Some(switch), _)
                    if !switch.get_action().takes_values()
                        && let Some(on) = flag.switch() =>
                {
                    known.retain(|earlier| *earlier != format!("--{name}"));
                    known.extend(on.then(|| format!("--{name}")));
                }
                (Some(_), Some(value)) => known.push(format!("--{name}={value}")),
                (Some(_), None) => known.push(format!("--{name}")),
            }
        }
        // A program needs a node, and the controllers that put a Pod on it.
        let has = |known: &[String], start: &str| known.iter().any(|flag| flag.starts_with(start));
        for (start, usual) in [("--nodes", "--nodes=1"), ("--controllers", "--controllers=all")] {
            if has(&known, "--program=") && !has(&known, start) {
                known.push(usual.to_owned());
            }
        }
        Ok(ApiServer::from_arg_matches(&command.get_matches_from(known)).unwrap_or_else(|error| error.exit()))
    }

    async fn builder(mut self) -> Result<Builder, Failure> {
        self.cluster.kubernetes_version.get_or_insert(version()?.to_string());
        // envtest switches it off for lack of a controller, and without it a program would have no token.
        if !self.cluster.program_flags.programs.is_empty() {
            self.cluster.disable_admission_plugins.retain(|name| name != "ServiceAccount");
        }
        let has_certificate = self.cluster.api_server.tls_cert_file.is_some();
        // kubeadm switches this on, and so does `up`, but kube-apiserver does not.
        let mut enabled = self.cluster.enable_admission_plugins.iter().chain(&self.admission_control);
        let restricts_nodes = enabled.any(|name| name == "NodeRestriction");
        let mut builder =
            self.cluster.builder().bind_address(self.bind_address).port(self.secure_port).test_controls(true);
        let pause = POD_REMOVAL_PAUSE.saturating_add(self.latency.saturating_mul(REQUESTS_IN_A_PAUSE));
        builder = builder.latency(self.latency).pod_removal_pause(pause);
        if !restricts_nodes {
            builder = builder.disable_admission_plugin("NodeRestriction");
        }
        if !self.admission_control.is_empty() {
            builder = builder.disable_admission_plugin("*");
            builder = self.admission_control.into_iter().fold(builder, Builder::enable_admission_plugin);
        }
        if let Some(folder) = self.cert_dir.as_ref().filter(|_| !has_certificate) {
            let (certificate, key) = cert_dir::serving_files(folder, self.bind_address)?;
            builder = builder.tls_files(certificate, key);
        }
        Ok(self.storage.configure(builder, self.cert_dir.as_deref()).await?)
    }
}
