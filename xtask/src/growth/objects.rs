//! The objects that the rows are made of. Each is called `web`.

use std::time::Duration;

use anyhow::Result;
use coracle_object::{Value, value};
use coracle_parity::{Client, Request};

use super::patch;

const PATIENCE: Duration = Duration::from_secs(1200);
const APPS: &str = "/apis/apps/v1/namespaces/default";

pub fn create(client: &Client, collection: &str, mut object: Value) -> Result<()> {
    object["metadata"].set_default("name", "web");
    client.expect(&Request::new("POST", collection).json(&object)).map(drop)
}

pub fn settle(client: &Client) -> Result<()> {
    client.expect(&Request::new("POST", "/coracle/v1/settle").json(&value!({ "timeout": "10m" }))).map(drop)
}

pub fn selector() -> Value {
    value!({ "matchLabels": { "app": "web" } })
}

fn pod_spec(image: &str) -> Value {
    value!({ "containers": [{ "name": "main", "image": image, "resources": { "requests": { "cpu": "1m" } } }] })
}

/// Creates a workload of `apps/v1`, and waits until its Pods are ready.
pub fn start(client: &Client, plural: &str, mut spec: Value, pods: usize) -> Result<()> {
    spec.set("selector", selector());
    spec.set("template", value!({ "metadata": { "labels": { "app": "web" } }, "spec": pod_spec("web:1") }));
    create(client, &format!("{APPS}/{plural}"), value!({ "spec": spec }))?;
    await_rollout(client, plural, pods)
}

pub fn change(client: &Client, plural: &str, spec: Value, pods: usize) -> Result<()> {
    client.expect(&patch(&format!("{APPS}/{plural}/web"), "merge-patch+json", &value!({ "spec": spec })))?;
    await_rollout(client, plural, pods)
}

pub fn roll(client: &Client, plural: &str, pods: usize) -> Result<()> {
    change(client, plural, value!({ "template": { "spec": pod_spec("web:2") } }), pods)
}

fn await_rollout(client: &Client, plural: &str, pods: usize) -> Result<()> {
    let counts = match plural {
        "daemonsets" => ["currentNumberScheduled", "updatedNumberScheduled", "numberReady"],
        _ => ["replicas", "updatedReplicas", "readyReplicas"],
    };
    client.wait_for(&format!("{APPS}/{plural}/web"), PATIENCE, |owner| {
        owner["status"]["observedGeneration"].int() == owner.meta().generation()
            && counts.iter().all(|&count| owner["status"][count].int() == pods as i64)
    })?;
    settle(client)
}

/// Runs so many Pods, one after the other.
pub fn run_job(client: &Client, pods: usize) -> Result<()> {
    let (jobs, mut spec) = ("/apis/batch/v1/namespaces/default/jobs", pod_spec("work"));
    spec.set("restartPolicy", "Never");
    create(client, jobs, value!({ "spec": { "parallelism": 1, "completions": pods, "template": { "spec": spec } } }))?;
    client.wait_for(&format!("{jobs}/web"), PATIENCE, |job| job["status"]["completionTime"].is_set())?;
    settle(client)
}

pub fn create_service(client: &Client, cluster_ip: Option<&str>) -> Result<()> {
    let spec = value!({ "clusterIP": cluster_ip, "selector": { "app": "web" }, "ports": [{ "port": 443 }] });
    create(client, "/api/v1/namespaces/default/services", value!({ "spec": spec }))
}
