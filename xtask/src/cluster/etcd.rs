//! A throw-away etcd cluster, whose members reach each other through proxies.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use coracle_object::text::to_base64;
use coracle_object::{Value, value};
use coracle_parity::{Client, Request};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::Processes;
use super::proxy::{Cable, Proxy};
use crate::install;

const NAMES: [&str; 3] = ["etcd-0", "etcd-1", "etcd-2"];

pub struct Member {
    pub name: &'static str,
    pub port: u16,
    /// To its peers. Its clients have their own.
    pub cable: Cable,
    /// To etcd's JSON gateway.
    gateway: Client,
    command: Command,
    _proxy: Proxy,
}

pub struct Etcd {
    pub members: Vec<Member>,
    /// Its folder has `ca.crt`, `client.crt` and `client.key`.
    pub processes: Processes,
    scheme: &'static str,
}

/// Below the ports that the system hands out, so that it is still free when its owner comes back from being killed.
pub fn lasting_port() -> Result<u16> {
    let tries = std::iter::repeat_with(|| fastrand::u16(10_000..30_000)).take(100);
    tries.into_iter().find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()).context("no port is free")
}

impl Etcd {
    /// With TLS, and for clients with a certificate only.
    pub fn start(members: usize, flags: &[&str]) -> Result<Etcd> {
        let tls = ["--cert-file=server.crt", "--key-file=server.key", "--trusted-ca-file=ca.crt", "--client-cert-auth"];
        Etcd::start_on("https", members, &[flags, &tls].concat())
    }

    /// One member, without TLS or fsync.
    pub fn start_plain() -> Result<Etcd> {
        Etcd::start_on("http", 1, &["--unsafe-no-fsync"])
    }

    /// One member with fsync and without TLS, as upstream has here.
    pub fn start_as_upstreams() -> Result<Etcd> {
        Etcd::start_on("http", 1, &[])
    }

    fn start_on(scheme: &'static str, count: usize, flags: &[&str]) -> Result<Etcd> {
        let mut etcd = Etcd { members: Vec::new(), processes: Processes::new()?, scheme };
        etcd.write_certificates()?;
        let (peers, mut initial) = (Arc::new(OnceLock::<Vec<(String, Cable)>>::new()), Vec::new());
        for name in &NAMES[..count] {
            let (port, peer_port, cable) = (lasting_port()?, lasting_port()?, Cable::default());
            // A member's requests name its own address and the one that they go to.
            let (peers, named) =
                (peers.clone(), |head: &[u8], address: &str| String::from_utf8_lossy(head).contains(address));
            let proxy = Proxy::start(peer_port, move |head| {
                peers
                    .wait()
                    .iter()
                    .filter(|(address, _)| named(head, address))
                    .map(|(_, cable)| cable.clone())
                    .collect()
            })?;
            let (url, address) = (etcd.url(port), format!("127.0.0.1:{}", proxy.port));
            let mut command = Command::new(install::etcd()?);
            command.current_dir(etcd.processes.file("")).args(flags).args(["--name", name, "--log-level=warn"]);
            command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
            command.arg(format!("--listen-peer-urls=http://127.0.0.1:{peer_port}"));
            command.arg(format!("--initial-advertise-peer-urls=http://{address}"));
            initial.push((address, cable.clone()));
            etcd.members.push(Member { name, port, cable, gateway: etcd.gateway(&url)?, command, _proxy: proxy });
        }
        let cluster =
            NAMES.iter().zip(peers.get_or_init(|| initial)).map(|(name, (at, _))| format!("{name}=http://{at}"));
        let cluster = cluster.collect::<Vec<_>>().join(",");
        for index in 0..count {
            etcd.members[index].command.args(["--initial-cluster", &cluster]);
            etcd.run(index)?;
        }
        etcd.wait_until_well()?;
        Ok(etcd)
    }

    pub fn url(&self, port: u16) -> String {
        format!("{}://127.0.0.1:{port}", self.scheme)
    }

    /// Starts a member, or starts it again.
    pub fn run(&mut self, index: usize) -> Result<()> {
        let member = &mut self.members[index];
        self.processes.spawn(member.name, &mut member.command)
    }

    pub fn wait_until_well(&mut self) -> Result<()> {
        let reads = |member: &Member| member.call("kv/range", &value!({ "key": to_base64("any") })).is_ok();
        self.processes.wait_for("every etcd member", || self.members.iter().all(reads))
    }

    /// The index of the member that leads.
    pub fn leader(&self) -> Result<usize> {
        let leads = |member: &Member| {
            let status = member.call("maintenance/status", &value!({}));
            status.is_ok_and(|status| status["leader"] == status["header"]["member_id"])
        };
        self.members.iter().position(leads).context("etcd has no leader")
    }

    fn write_certificates(&self) -> Result<()> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        fs::write(self.processes.file("ca.crt"), authority.pem())?;
        for name in ["server", "client"] {
            let (mut params, key) = (CertificateParams::new(["127.0.0.1".to_owned()])?, KeyPair::generate()?);
            params.distinguished_name.push(DnType::CommonName, name);
            fs::write(self.processes.file(&format!("{name}.crt")), params.signed_by(&key, &authority)?.pem())?;
            fs::write(self.processes.file(&format!("{name}.key")), key.serialize_pem())?;
        }
        Ok(())
    }

    fn gateway(&self, url: &str) -> Result<Client> {
        let file = |name| self.processes.file(name).display().to_string();
        let config = value!({
            "current-context": "etcd",
            "contexts": [{ "name": "etcd", "context": { "cluster": "etcd", "user": "etcd" } }],
            "clusters": [{ "name": "etcd", "cluster": { "server": url, "certificate-authority": file("ca.crt") } }],
            "users": [{ "name": "etcd", "user": { "client-certificate": file("client.crt"), "client-key": file("client.key") } }],
        });
        Client::from_kubeconfig(&config.to_string())
    }
}

impl Member {
    /// A method of etcd's API, such as `kv/put`.
    pub fn call(&self, method: &str, body: &Value) -> Result<Value> {
        self.gateway.expect(&Request::new("POST", format!("/v3/{method}")).json(body))
    }

    pub fn put(&self, key: &str, value: &str) -> Result<()> {
        self.call("kv/put", &value!({ "key": to_base64(key), "value": to_base64(value) })).map(drop)
    }

    /// Drops all history.
    pub fn compact(&self) -> Result<()> {
        let latest = self.call("kv/range", &value!({ "key": to_base64("any") }))?;
        self.call("kv/compaction", &value!({ "revision": latest.at("header.revision"), "physical": true })).map(drop)
    }
}
