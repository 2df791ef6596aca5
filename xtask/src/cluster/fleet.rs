//! Several Coracle servers on one etcd, which each reaches through proxies.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use coracle_parity::Client;

use super::etcd::{Etcd, lasting_port};
use super::proxy::{Cable, Proxy};
use super::{Coracle, Processes};

const NAMES: [&str; 3] = ["server-0", "server-1", "server-2"];
const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/coracle-controllers";

pub struct Server {
    pub name: &'static str,
    /// To etcd. Its clients can always reach it.
    pub cable: Cable,
    port: u16,
    command: Command,
    _proxies: Vec<Proxy>,
}

pub struct Fleet {
    pub servers: Vec<Server>,
    /// One for each server.
    pub clients: Vec<Client>,
    /// Its folder has the keys, in `pki`.
    pub processes: Processes,
    pub etcd: Etcd,
}

impl Etcd {
    /// `coracle up` on this etcd, reached at these ports.
    pub fn up(&self, coracle: &Coracle, ports: impl Iterator<Item = u16>) -> Command {
        let mut up = Command::new(coracle.path());
        up.args(["up", "--etcd", &ports.map(|port| self.url(port)).collect::<Vec<_>>().join(",")]);
        for (flag, file) in
            [("--etcd-cafile", "ca.crt"), ("--etcd-certfile", "client.crt"), ("--etcd-keyfile", "client.key")]
        {
            up.arg(flag).arg(self.processes.file(file));
        }
        up
    }
}

impl Fleet {
    /// They all start at once, with no keys yet, and each prefers another member.
    pub fn start(coracle: &Coracle, etcd: Etcd, count: usize, flags: &[&str]) -> Result<Fleet> {
        let mut fleet = Fleet { servers: Vec::new(), clients: Vec::new(), processes: Processes::new()?, etcd };
        for (index, name) in NAMES[..count].iter().enumerate() {
            let (port, cable, members) = (lasting_port()?, Cable::default(), &fleet.etcd.members);
            let to_each = members.iter().cycle().skip(index).take(members.len()).map(|member| {
                let cable = cable.clone();
                Proxy::start(member.port, move |_| vec![cable.clone()])
            });
            let proxies = to_each.collect::<Result<Vec<_>, _>>()?;
            let mut command = fleet.etcd.up(coracle, proxies.iter().map(|proxy| proxy.port));
            command.current_dir(fleet.processes.file("")).args(["--pki-dir=pki", "--kubeconfig", name]);
            command.arg(format!("--port={port}")).args(flags);
            fleet.servers.push(Server { name, cable, port, command, _proxies: proxies });
            fleet.run(index)?;
        }
        for name in &NAMES[..count] {
            let kubeconfig = fleet.processes.file(name);
            fleet.processes.wait_for("a server's kubeconfig", || kubeconfig.exists())?;
            fleet.clients.push(Client::from_file(&kubeconfig)?);
        }
        Ok(fleet)
    }

    /// Starts a server, or starts it again.
    pub fn run(&mut self, index: usize) -> Result<()> {
        let server = &mut self.servers[index];
        self.processes.spawn(server.name, &mut server.command)
    }

    pub fn kubeconfig(&self, index: usize) -> PathBuf {
        self.processes.file(NAMES[index])
    }

    pub fn wait_until_ready(&mut self) -> Result<()> {
        let is_ready = |client: &Client| client.get("/readyz").is_ok_and(|reply| reply.is_success());
        self.processes.wait_for("every server to be ready", || self.clients.iter().all(is_ready))
    }

    /// The index of the server that holds the controllers' Lease, as the server `asked` tells it.
    pub fn leader(&self, asked: usize) -> Result<usize> {
        let lease = self.clients[asked].get(LEASE)?.body;
        let holds = |server: &Server| lease.at("spec.holderIdentity").str().contains(&format!(":{}_", server.port));
        self.servers.iter().position(holds).with_context(|| format!("no server holds the Lease: {lease}"))
    }
}
