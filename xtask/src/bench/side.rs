//! One of the clusters that are compared.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use coracle_object::text::from_base64;
use coracle_object::{Value, value};
use coracle_parity::{Needs, Request, wait_until, yaml};
use tempfile::TempDir;

use super::generator::{Figure, Generator};
use super::{milliseconds, objects};
use crate::cluster::{Cluster, Coracle, Etcd, start_upstream};
use crate::install;

const PATIENCE: Duration = Duration::from_secs(900);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Server {
    Upstream,
    Coracle,
    CoracleOnEtcd,
}

pub struct Side<'a> {
    pub cluster: Cluster,
    pub crds: &'a [Value],
    server: Server,
    coracle: &'a Coracle,
    generator: &'a Generator,
    etcd: Option<Etcd>,
    data: TempDir,
}

fn start_on_disk(coracle: &Coracle, data: &TempDir, scheduler: bool) -> Result<Cluster> {
    let controllers = Needs { scheduler, ..Needs::default() }.controllers();
    coracle.start(&[&format!("--data-dir={}", data.path().display()), "--nodes=0", "--controllers", controllers])
}

impl<'a> Side<'a> {
    /// On disk, with its controllers, and without a scheduler or nodes.
    pub fn start(
        server: Server,
        coracle: &'a Coracle,
        generator: &'a Generator,
        crds: &'a [Value],
    ) -> Result<Side<'a>> {
        let (data, etcd) =
            (tempfile::tempdir()?, (server == Server::CoracleOnEtcd).then(Etcd::start_as_upstreams).transpose()?);
        let cluster = match &etcd {
            _ if server == Server::Upstream => start_upstream(install::CURRENT, false)?,
            None => start_on_disk(coracle, &data, false)?,
            Some(etcd) => coracle.start(&[
                &format!("--etcd={}", etcd.url(etcd.members[0].port)),
                &format!("--pki-dir={}", data.path().display()),
                "--nodes=0",
                "--controllers",
                Needs::default().controllers(),
            ])?,
        };
        Ok(Side { cluster, crds, server, coracle, generator, etcd, data })
    }

    /// Each side's scheduler then begins by loading the Nodes and Pods. Ours is in the server, which restarts.
    pub fn start_scheduler(&mut self) -> Result<()> {
        if self.server == Server::Upstream {
            return self.cluster.add_upstream_scheduler();
        }
        self.cluster.kill();
        self.cluster = start_on_disk(self.coracle, &self.data, true)?;
        Ok(())
    }

    /// Makes a namespace unless it exists. Returns the start of a job that acts as its ServiceAccount, under RBAC.
    pub fn enter(&self, namespace: &str) -> Result<Value> {
        let client = &self.cluster.client;
        if objects::create_namespace(client, namespace)? {
            let binding = value!({
                "metadata": { "name": format!("bench-{namespace}") },
                "subjects": [{ "kind": "ServiceAccount", "namespace": namespace, "name": "default" }],
                "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin" },
            });
            client.expect(
                &Request::new("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings").json(&binding),
            )?;
        }
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/default/token");
        let token =
            client.expect(&Request::new("POST", path).json(&value!({ "spec": {} })))?.at("status.token").clone();
        let probe = Request::new("GET", "/api/v1/namespaces/default")
            .header("Authorization", &format!("Bearer {}", token.str()));
        self.wait(|| Ok(client.send(&Request { anonymous: true, ..probe.clone() })?.is_success()))?;

        let config = yaml::parse(&std::fs::read_to_string(&self.cluster.kubeconfig)?)?;
        let server = &config["clusters"][0]["cluster"];
        let authority = match server["certificate-authority"].as_str() {
            Some(file) => std::fs::read(file)?,
            None => from_base64(server["certificate-authority-data"].str()).context("no authority")?,
        };
        let address = server["server"].str().trim_start_matches("https://");
        Ok(value!({ "address": address, "authority": String::from_utf8(authority)?, "token": token }))
    }

    pub fn wait(&self, done: impl FnMut() -> Result<bool>) -> Result<()> {
        ensure!(wait_until(PATIENCE, done)?, "it never finished");
        Ok(())
    }

    /// Runs a job of so many operations, in a namespace.
    pub fn run(&self, namespace: &str, operations: usize, mut job: Value) -> Result<Figure> {
        self.enter(namespace)?.map().iter().for_each(|(key, part)| job.set(key, part));
        let before = self.cpu();
        let figure = self.generator.time(&job)?;
        Ok(Figure { cpu: self.cpu_since(before).map(|cpu| cpu / operations as f64), ..figure })
    }

    pub fn time(&mut self, work: impl FnOnce(&mut Side) -> Result<()>) -> Result<Figure> {
        let (ids, before, began) = (self.cluster.process_ids(), self.cpu(), Instant::now());
        work(self)?;
        let amount = milliseconds(began.elapsed());
        let has_restarted = !self.cluster.process_ids().starts_with(&ids);
        Ok(Figure { amount, p99: None, cpu: self.cpu_since(if has_restarted { Some(Duration::ZERO) } else { before }) })
    }

    fn cpu(&self) -> Option<Duration> {
        Some(
            self.cluster.cpu_time()?
                + self.etcd.as_ref().map_or(Some(Duration::ZERO), |etcd| etcd.processes.cpu_time())?,
        )
    }

    fn cpu_since(&self, before: Option<Duration>) -> Option<f64> {
        Some(milliseconds(self.cpu()?.saturating_sub(before?)))
    }
}
