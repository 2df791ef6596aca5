//! Several servers on etcd.
//!
//! Start at `sharing.rs` for the plain cases. `chaos` kills and cuts off servers under load.

pub mod chaos;
pub mod outages;
pub mod sharing;
pub mod starting;
pub mod suites;

use std::time::Duration;

use anyhow::{Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::{Client, Reply, Request, wait_until};

const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
const SERVICES: &str = "/api/v1/namespaces/default/services";
const PATIENCE: Duration = Duration::from_secs(120);

fn post(path: &str, object: Value) -> Request {
    Request::new("POST", path).json(&object)
}

fn delete(path: &str, name: &str) -> Request {
    Request::new("DELETE", format!("{path}/{name}"))
}

fn named(name: &str) -> Value {
    value!({ "metadata": { "name": name } })
}

fn node_port_service(name: &str) -> Value {
    value!({ "metadata": { "name": name }, "spec": { "type": "NodePort", "ports": [{ "port": 80 }] } })
}

fn answers(client: &Client, request: &Request, code: u16) -> Result<Reply> {
    let reply = client.send(request)?;
    ensure!(reply.code == code, "{} {}: {} and not {code}: {}", request.method, request.path, reply.code, reply.body);
    Ok(reply)
}

fn comes_to(client: &Client, path: &str, what: &str, holds: impl Fn(&Reply) -> bool) -> Result<()> {
    let mut last = None;
    let came = wait_until(PATIENCE, || Ok(last.insert(client.get(path)).as_ref().is_ok_and(&holds)))?;
    ensure!(came, "gave up waiting for {what}: {:?}", last.map(|last| last.map(|reply| reply.body.to_string())));
    Ok(())
}

/// Repeats a write until it has been done, by this try or by one that got no answer.
fn comes_through(client: &Client, request: &Request) -> Result<()> {
    let done_before = if request.method == "DELETE" { 404 } else { 409 };
    let is_done = |reply: Reply| reply.is_success() || reply.code == done_before;
    let came = wait_until(PATIENCE, || Ok(client.send(request).is_ok_and(is_done)))?;
    ensure!(came, "{} {} never came through", request.method, request.path);
    Ok(())
}

/// Returns once a controller has acted on a new namespace.
fn controllers_act(client: &Client, namespace: &str) -> Result<()> {
    comes_through(client, &post("/api/v1/namespaces", named(namespace)))?;
    let account = format!("/api/v1/namespaces/{namespace}/serviceaccounts/default");
    comes_to(client, &account, "a new namespace's ServiceAccount", Reply::is_success)
}

fn version_of(object: &Value) -> u64 {
    object.meta().resource_version().parse().unwrap_or_default()
}

/// The next `count` events after a version, or fewer if they are slow to come.
fn events_after(client: &Client, path: &str, version: u64, count: usize, seconds: u32) -> Result<Vec<Value>> {
    let watch = Request::new("GET", format!("{path}?watch=1&resourceVersion={version}&timeoutSeconds={seconds}"));
    Ok(client.watch(&watch, count)?.body.items().to_vec())
}
