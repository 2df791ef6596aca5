//! Upstream Kubernetes: etcd, the API server, the controller manager and, on request, the scheduler.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use coracle_object::value;
use coracle_parity::{Client, Needs};

use super::{Cluster, Processes};
use crate::install::{self, CURRENT, LEGACY};
use crate::shell;

const LEGACY_APIS: &str = "--runtime-config=apps/v1beta1=true,apps/v1beta2=true,extensions/v1beta1/daemonsets=true,\
                           extensions/v1beta1/deployments=true,extensions/v1beta1/replicasets=true";

const UNTHROTTLED: [&str; 5] = [
    "--kubeconfig=kubeconfig",
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=5000",
    "--kube-api-burst=5000",
];

/// Where upstream's answers come from.
#[derive(clap::Args)]
pub struct Reference {
    /// Use this running upstream cluster, and start none; repeat it to give both 1.34 and 1.17
    #[arg(long, value_name = "PATH", env = "UPSTREAM_KUBECONFIG", value_delimiter = ',')]
    upstream_kubeconfig: Vec<PathBuf>,
}

impl Reference {
    pub fn cluster(&self, needs: Needs) -> Result<Cluster> {
        if needs.kubelet {
            return beside_kubelet();
        }
        let version = &if needs.legacy_apis { LEGACY.to_owned() } else { install::real_server(needs.version())? };
        // A running cluster does not tell which plugins or gates it has.
        if self.upstream_kubeconfig.is_empty() || needs.plugins || !needs.feature_gates().is_empty() {
            return start(version, needs, true);
        }
        let minor = version.trim_end_matches(|character: char| character.is_ascii_digit());
        for kubeconfig in &self.upstream_kubeconfig {
            let cluster = Cluster::adopt(kubeconfig)?;
            let served = cluster.client.get("/version")?.body["gitVersion"].to_str();
            if served.contains("coracle") {
                bail!("{} leads to Coracle, and answers must come from upstream", kubeconfig.display());
            }
            let range = cluster.client.get("/apis/networking.k8s.io/v1/servicecidrs/kubernetes")?.body;
            let is_dual_stack = range.at("spec.cidrs").items().len() == 2;
            if served.starts_with(&format!("v{minor}")) && is_dual_stack == needs.dual_stack {
                return Ok(cluster);
            }
        }
        bail!("no --upstream-kubeconfig leads to Kubernetes {minor}x with the Service range {}", needs.service_range())
    }
}

/// The cluster of `cargo xtask real-node`. Its API server is Coracle, so such a case records only what a kubelet writes.
fn beside_kubelet() -> Result<Cluster> {
    let advice =
        "a case with `cluster kubelet` is recorded by `cargo xtask real-node -- target/debug/xtask record kubelet/`";
    ensure!(crate::real_node::is_inside(), advice);
    Cluster::adopt(Path::new(&std::env::var_os("KUBECONFIG").context(advice)?))
}

/// No kubelet runs, so the node lifecycle controller is off: it would taint every Node.
pub fn start_upstream(version: &str, scheduler: bool) -> Result<Cluster> {
    start(version, Needs { scheduler, ..Needs::default() }, true)
}

/// With no controller manager, and so no collector.
pub fn start_upstream_api_server(version: &str) -> Result<Cluster> {
    start(version, Needs::default(), false)
}

fn start(version: &str, needs: Needs, has_controllers: bool) -> Result<Cluster> {
    let (bin, etcd) = (install::servers(version)?, install::etcd()?);
    let mut processes = Processes::new()?;
    let [etcd_port, peer_port, port] = free_ports()?;
    let kubeconfig = write_credentials(&processes, port)?;
    let folder = processes.file("");
    let server = |program: &Path, flags: &[&str], legacy_flags: &[&str]| {
        let mut command = Command::new(program);
        command.current_dir(&folder).args(flags).args(if version == LEGACY { legacy_flags } else { &[] });
        command
    };

    let began = Instant::now();
    let etcd_flags = [
        "--data-dir=etcd",
        &format!("--listen-client-urls=http://127.0.0.1:{etcd_port}"),
        &format!("--advertise-client-urls=http://127.0.0.1:{etcd_port}"),
        &format!("--listen-peer-urls=http://127.0.0.1:{peer_port}"),
    ];
    processes.spawn("etcd", &mut server(&etcd, &etcd_flags, &[]))?;
    let api_flags = [
        &format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
        &format!("--secure-port={port}"),
        "--advertise-address=127.0.0.1",
        "--allow-privileged",
        "--authorization-mode=Node,RBAC",
        "--bind-address=127.0.0.1",
        "--cert-dir=.",
        "--enable-admission-plugins=NodeRestriction",
        "--enable-bootstrap-token-auth",
        "--endpoint-reconciler-type=none",
        "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        &format!("--service-cluster-ip-range={}", needs.service_range()),
        "--token-auth-file=tokens.csv",
    ];
    let mut api_server = server(&bin.join("kube-apiserver"), &api_flags, &["--insecure-port=0", LEGACY_APIS]);
    processes.spawn("api", api_server.args(super::plugin_flags(needs)).args(super::feature_flags(needs)))?;
    // The server writes its certificate first and its key second.
    processes.wait_for("the serving certificate", || folder.join("apiserver.key").exists())?;
    let client = Client::from_file(&kubeconfig)?;
    let serves = |path| client.get(path).is_ok_and(|reply| reply.is_success());
    processes.wait_for("a ready API server", || serves("/readyz"))?;
    if !has_controllers {
        return Ok(Cluster { start_time: began.elapsed(), client, kubeconfig, processes });
    }

    let gates = super::feature_flags(needs).find(|flag| flag.starts_with("--feature-gates"));
    if needs.scheduler {
        processes.spawn("scheduler", server(&bin.join("kube-scheduler"), &UNTHROTTLED, &["--port=0"]).args(&gates))?;
    }
    let mut controllers = server(&bin.join("kube-controller-manager"), &UNTHROTTLED, &["--port=0"]);
    controllers.args(gates).args(["--controllers=*,tokencleaner,-nodelifecycle", "--root-ca-file=apiserver.crt"]);
    controllers.args(["--cluster-signing-cert-file=signer.crt", "--cluster-signing-key-file=accounts.key"]);
    processes.spawn("controllers", controllers.arg("--service-account-private-key-file=accounts.key"))?;
    processes
        .wait_for("the default ServiceAccount", || serves("/api/v1/namespaces/default/serviceaccounts/default"))?;
    Ok(Cluster { start_time: began.elapsed(), client, kubeconfig, processes })
}

impl Cluster {
    /// For an upstream of the current version that was started without one.
    pub fn add_upstream_scheduler(&mut self) -> Result<()> {
        let mut scheduler = Command::new(install::servers(CURRENT)?.join("kube-scheduler"));
        self.processes.spawn("scheduler", scheduler.current_dir(self.scratch("")).args(UNTHROTTLED))
    }
}

/// Writes the administrator's token, the key that signs tokens and certificates, and a kubeconfig.
fn write_credentials(processes: &Processes, port: u16) -> Result<PathBuf> {
    let openssl = |arguments: &[&str]| shell::output(Command::new("openssl").args(arguments));
    let token = openssl(&["rand", "-hex", "16"])?.trim().to_owned();
    fs::write(processes.file("accounts.key"), openssl(&["genrsa", "2048"])?)?;
    let key = processes.file("accounts.key").display().to_string();
    let signer = openssl(&["req", "-x509", "-days", "3650", "-subj", "/CN=signer", "-key", &key])?;
    fs::write(processes.file("signer.crt"), signer)?;
    fs::write(processes.file("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
    let authority = processes.file("apiserver.crt").display().to_string();
    let cluster = value!({ "server": format!("https://127.0.0.1:{port}"), "certificate-authority": authority });
    let config = value!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "upstream",
        "contexts": [{ "name": "upstream", "context": { "cluster": "upstream", "user": "admin" } }],
        "clusters": [{ "name": "upstream", "cluster": cluster }],
        "users": [{ "name": "admin", "user": { "token": token } }],
    });
    fs::write(processes.file("kubeconfig"), config.to_string())?;
    Ok(processes.file("kubeconfig"))
}

/// All three are held at once, so that they differ.
fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (first, second, third) = (bind()?, bind()?, bind()?);
    Ok([first.local_addr()?.port(), second.local_addr()?.port(), third.local_addr()?.port()])
}
