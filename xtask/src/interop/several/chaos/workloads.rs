//! The work that the allocators and the controllers must get right through every fault.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::{Client, Reply, Request};

use super::super::{SERVICES, comes_through, comes_to, delete, node_port_service, post};
use super::rest;

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const REPLICAS: i64 = 5;
const SERVICES_EACH: usize = 8;

fn containers(image: &str) -> Value {
    value!({ "containers": [{ "name": "main", "image": image }] })
}

/// It rolls one Pod at a time, so that a fault finds it under way.
fn deploy(client: &Client, name: &str) -> Result<()> {
    let spec = value!({
        "replicas": REPLICAS,
        "selector": { "matchLabels": { "app": name } },
        "strategy": { "rollingUpdate": { "maxSurge": 1, "maxUnavailable": 0 } },
        "template": { "metadata": { "labels": { "app": name } }, "spec": containers("web:first") },
    });
    comes_through(client, &post(DEPLOYMENTS, value!({ "metadata": { "name": name }, "spec": spec })))?;
    comes_to(client, &format!("{DEPLOYMENTS}/{name}"), "a Deployment's Pods", is_rolled_out)
}

fn is_rolled_out(reply: &Reply) -> bool {
    let status = &reply.body["status"];
    status["observedGeneration"].int() == reply.body.meta().generation()
        && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| status[*count].int() == REPLICAS)
}

pub fn prepare(client: &Client) -> Result<()> {
    deploy(client, "web")
}

pub fn begin(client: &Client, round: usize) -> Result<()> {
    deploy(client, "doomed")?;
    let change = value!({ "spec": { "template": { "spec": containers(&format!("web:{round}")) } } });
    comes_through(client, &Request::new("PATCH", format!("{DEPLOYMENTS}/web")).json(&change))?;
    comes_through(client, &delete(DEPLOYMENTS, "doomed?propagationPolicy=Foreground"))
}

pub fn await_end(client: &Client, round: usize) -> Result<()> {
    let pods = |app: &str| format!("/api/v1/namespaces/default/pods?labelSelector=app%3D{app}");
    comes_to(client, &format!("{DEPLOYMENTS}/doomed"), "the foreground delete", |reply| reply.code == 404)?;
    comes_to(client, &pods("doomed"), "its Pods to go", |reply| reply.is_success() && reply.body["items"].is_zero())?;
    comes_to(client, &format!("{DEPLOYMENTS}/web"), "the rollout", is_rolled_out)?;
    comes_to(client, &pods("web"), "the old Pods to go", |reply| {
        let is_new = |pod: &Value| pod["spec"]["containers"][0]["image"].str() == format!("web:{round}");
        let pods = reply.body["items"].items();
        pods.len() as i64 == REPLICAS && pods.iter().all(is_new)
    })
}

/// Creates each of its Services through one server and deletes it through the next, whatever they answer.
pub fn churn_services(clients: &[Client], index: usize, is_over: &AtomicBool) {
    for number in (0..SERVICES_EACH).cycle().take_while(|_| !is_over.load(Ordering::Relaxed)) {
        let (began, name) = (Instant::now(), format!("service-{index}-{number}"));
        let _ = clients[(index + 1) % clients.len()].send(&delete(SERVICES, &name));
        let _ = clients[index].send(&post(SERVICES, node_port_service(&name)));
        rest(began.elapsed() * 2);
    }
}

/// At no revision may two Services have one address or node port. Returns how many there have been.
pub fn check_nothing_was_shared(events: &[Value]) -> Result<usize> {
    let mut holders = BTreeMap::from([("10.96.0.1".to_owned(), "kubernetes")]);
    for event in events.iter().filter(|event| event["object"]["spec"]["type"] == "NodePort") {
        let (name, spec) = (event["object"].meta().name(), &event["object"]["spec"]);
        for held in [spec["clusterIP"].str().to_owned(), spec["ports"][0]["nodePort"].to_string()] {
            let holder = *holders.entry(held.clone()).or_insert(name);
            ensure!(holder == name, "{holder} and {name} both had {held}");
            if event["type"] == "DELETED" {
                holders.remove(&held);
            }
        }
    }
    let made = events.iter().filter(|event| event["type"] == "ADDED").count();
    ensure!(made > SERVICES_EACH, "only {made} Services were ever made");
    Ok(made)
}
