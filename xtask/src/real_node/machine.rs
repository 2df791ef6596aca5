//! Inside the namespaces: the steps of `docs/real-nodes.md`, from nothing to a ready node.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use coracle_object::{Value, value};

use super::programs::{Programs, file};
use crate::cluster::{Cluster, Coracle, Processes};
use crate::shell;

const SERVER: &str = "10.200.0.1";
const NODE: &str = "10.200.0.2";

pub struct Machine {
    /// Only absent while Coracle restarts.
    cluster: Option<Cluster>,
    coracle: Coracle,
    programs: Programs,
    node: Processes,
}

impl Machine {
    pub fn start(coracle: Coracle, programs: Programs) -> Result<Machine> {
        let mut machine = Machine { cluster: None, coracle, programs, node: Processes::new()? };
        machine.restart_coracle()?;
        machine.join().with_context(|| machine.last_words())?;
        Ok(machine)
    }

    pub fn cluster(&self) -> &Cluster {
        self.cluster.as_ref().expect("Coracle has started")
    }

    pub fn folder(&self) -> PathBuf {
        self.node.file("")
    }

    /// With kubectl and Coracle in front.
    pub fn path(&self) -> Result<OsString> {
        let own = [self.programs.kubectl.as_path(), self.coracle.path()].map(|program| program.with_file_name(""));
        Ok(env::join_paths(own.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())))?)
    }

    /// Kills it without warning, if it runs.
    pub fn restart_coracle(&mut self) -> Result<()> {
        self.cluster = None;
        let data = format!("--data-dir={}", self.node.file("data").display());
        self.cluster = Some(self.coracle.start(&["--nodes=0", "--bind-address", SERVER, "--port=6443", &data])?);
        Ok(())
    }

    pub fn restart_kubelet(&mut self) -> Result<()> {
        self.node.stop("kubelet");
        let mut kubelet = self.command(self.programs.node.join("kubelet"));
        kubelet.args(["--config=kubelet.yaml", "--bootstrap-kubeconfig=bootstrap", "--kubeconfig=kubeconfig"]);
        self.node.spawn("kubelet", kubelet.args(["--node-ip", NODE]))
    }

    /// The ends of the node's logs, for a failure to show.
    pub fn last_words(&self) -> String {
        let ending = |name| {
            let log = fs::read_to_string(self.node.file(&format!("{name}.log"))).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            format!("{name}'s log ends:\n{}\n", lines[lines.len().saturating_sub(12)..].join("\n"))
        };
        ["containerd", "kube-proxy", "kubelet"].map(ending).concat()
    }

    fn command(&self, program: impl Into<PathBuf>) -> Command {
        let mut command = Command::new(program.into());
        command.current_dir(self.folder()).env("HOME", self.folder());
        command
    }

    fn kubectl(&self, arguments: &str) -> Result<String> {
        let mut kubectl = self.command(&self.programs.kubectl);
        shell::output(kubectl.env("KUBECONFIG", &self.cluster().kubeconfig).args(arguments.split_whitespace()))
    }

    fn wait_for(&mut self, what: &str, path: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        let client = &self.cluster.as_ref().context("Coracle is down")?.client;
        self.node.wait_for(what, || client.get(path).is_ok_and(|reply| holds(&reply.body)))?;
        Ok(client.get(path)?.body)
    }

    fn join(&mut self) -> Result<()> {
        fs::create_dir("/run/cni-config")?;
        self.node.spawn("containerd", Command::new("containerd").arg("--config").arg(file("containerd.toml")))?;
        self.node.wait_for("containerd", || shell::output(Command::new("ctr").arg("version")).is_ok())?;
        shell::output(
            self.command("bash").arg(file("image.sh")).args([&self.programs.kubectl, &self.programs.coredns]),
        )?;

        let mut token = self.command(self.coracle.path());
        let bootstrap = shell::output(token.args(["token", "create", "--kubeconfig"]).arg(&self.cluster().kubeconfig))?;
        fs::write(self.node.file("bootstrap"), bootstrap)?;
        fs::copy(self.node.file("data/pki/ca.crt"), self.node.file("ca.crt"))?;
        fs::copy(file("kubelet.yaml"), self.node.file("kubelet.yaml"))?;
        // Nothing answers there, so no question leaves the namespace.
        fs::write(self.node.file("resolv.conf"), format!("nameserver {NODE}\n"))?;
        self.restart_kubelet()?;

        let node = self.wait_for("a Pod range", "/api/v1/nodes/node-1", |node| node.at("spec.podCIDR").is_set())?;
        let addresses = value!({ "type": "host-local", "subnet": node.at("spec.podCIDR") });
        let bridge = value!({ "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true, "ipam": addresses });
        let network = value!({ "cniVersion": "1.0.0", "name": "pods", "plugins": [bridge] });
        fs::write("/run/cni-config/10-pods.conflist", network.to_string())?;
        self.start_proxy()?;

        let is_serving = |request: &Value| {
            request.at("spec.signerName") == "kubernetes.io/kubelet-serving"
                && request.at("status.certificate").is_set()
        };
        let requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
        self.wait_for("a serving certificate", requests, |list| list["items"].items().iter().any(is_serving))?;
        self.kubectl("wait --for=condition=Ready node/node-1 --timeout=180s").map(drop)
    }

    fn start_proxy(&mut self) -> Result<()> {
        self.kubectl("create serviceaccount kube-proxy --namespace=kube-system")?;
        self.kubectl("create clusterrolebinding kube-proxy --clusterrole=system:node-proxier --serviceaccount=kube-system:kube-proxy")?;
        let token = self.kubectl("create token kube-proxy --namespace=kube-system --duration=87600h")?;
        fs::copy(self.node.file("bootstrap"), self.node.file("proxy"))?;
        self.kubectl(&format!("config --kubeconfig=proxy set-credentials bootstrap --token={token}"))?;
        let mut proxy = self.command(self.programs.node.join("kube-proxy"));
        proxy.args(["--kubeconfig=proxy", "--cluster-cidr=10.244.0.0/16"]);
        // Otherwise it would resize the whole kernel's table of connections.
        self.node.spawn("kube-proxy", proxy.args(["--conntrack-max-per-core=0", "--oom-score-adj=0"]))
    }
}
