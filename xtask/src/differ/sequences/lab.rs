//! An upstream and a Coracle of this run's own. Neither runs controllers, so only a sequence writes to its object.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::{Client, Request, wait_until};

use super::subject::Subject;
use super::webhooks::{SEEN, Webhooks};
use crate::cluster::{Cluster, Coracle, Profile, start_upstream_api_server};
use crate::differ::trial::fill;
use crate::install::CURRENT;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Lab {
    /// Upstream, and Coracle.
    clusters: [Cluster; 2],
    pub webhooks: Webhooks,
    names: AtomicUsize,
}

impl Lab {
    pub fn start() -> Result<Lab> {
        let coracle = Coracle::find(Profile::Debug)?.start(&["--ephemeral", "--nodes=0", "--controllers=none"])?;
        let clusters = [start_upstream_api_server(CURRENT)?, coracle];
        Ok(Lab { clusters, webhooks: Webhooks::start()?, names: AtomicUsize::new(0) })
    }

    pub fn clients(&self) -> [&Client; 2] {
        self.clusters.each_ref().map(|cluster| &cluster.client)
    }

    pub fn check_alive(&mut self) -> Result<()> {
        self.clusters.iter_mut().try_for_each(Cluster::check_alive)
    }

    pub fn fresh_name(&self) -> String {
        format!("object{:06}", self.names.fetch_add(1, Ordering::Relaxed))
    }

    pub fn prepare<'a>(&self, subjects: impl Iterator<Item = &'a Subject> + Clone) -> Result<()> {
        for (server, client) in self.clients().into_iter().enumerate() {
            let create = |path: &str, body: &Value| client.expect(&Request::new("POST", path).json(body));
            for subject in subjects.clone() {
                create("/api/v1/namespaces", &value!({ "metadata": { "name": subject.namespace.as_str() } }))?;
                let accounts = format!("/api/v1/namespaces/{}/serviceaccounts", subject.namespace);
                create(&accounts, &value!({ "metadata": { "name": "default" } }))?;
                if subject.definition.is_set() {
                    create(CRDS, &self.definition(server, subject))?;
                }
            }
            for phase in ["mutating", "validating"] {
                let path = format!("/apis/admissionregistration.k8s.io/v1/{phase}webhookconfigurations");
                create(&path, &self.webhooks.configuration(server, phase))?;
            }
            self.await_webhooks(server, client)?;
            for subject in subjects.clone().filter(|subject| subject.definition.is_set()) {
                await_table(client, subject, |_| true)?;
            }
        }
        Ok(())
    }

    fn definition(&self, server: usize, subject: &Subject) -> Value {
        let mut definition = subject.definition.clone();
        if *definition.at("spec.conversion.strategy") == "Webhook" {
            let client_config = self.webhooks.client_config(server, "convert");
            let webhook = value!({ "conversionReviewVersions": ["v1"], "clientConfig": client_config });
            definition.set_at("spec.conversion.webhook", webhook);
        }
        definition
    }

    fn await_webhooks(&self, server: usize, client: &Client) -> Result<()> {
        let probe = Request::new("POST", "/api/v1/namespaces/default/configmaps?dryRun=All")
            .json(&value!({ "metadata": { "name": "probe" } }))
            .header("Impersonate-User", SEEN)
            .header("Impersonate-Group", "system:masters");
        let both_hear = || client.send(&probe).map(|_| self.webhooks.take_heard(server, "").len() == 2);
        ensure!(wait_until(PATIENCE, both_hear)?, "the webhooks were never called");
        Ok(())
    }

    /// Returns once both servers go by these `spec.versions`, which a printer column with a fresh name shows.
    pub fn redefine(&self, subject: &Subject, versions: &Value) -> Result<()> {
        let (mark, mut versions) = (self.fresh_name(), versions.clone());
        let columns = value!([{ "name": mark.as_str(), "type": "string", "jsonPath": ".kind" }]);
        versions.edit_items(|version| version.set("additionalPrinterColumns", &columns));
        let path = format!("{CRDS}/{}", subject.definition.meta().name());
        for client in self.clients() {
            client.expect(&Request::new("PATCH", &path).json(&value!({ "spec": { "versions": &versions } })))?;
            await_table(client, subject, |table| table["columnDefinitions"][1]["name"] == *mark)?;
        }
        Ok(())
    }
}

fn await_table(client: &Client, subject: &Subject, holds: impl Fn(&Value) -> bool) -> Result<()> {
    let path = fill(&subject.collection(0), &subject.namespace) + "?labelSelector=absent";
    let request = Request::new("GET", path).header("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io");
    let is_served = || client.send(&request).map(|reply| reply.is_success() && holds(&reply.body));
    wait_until(PATIENCE, is_served)?.then_some(()).with_context(|| format!("{} was never served", subject.kind))
}
