//! The objects that the benchmarks work on.

use std::time::Duration;

use anyhow::{Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::{Client, Request, wait_until};

pub fn pod_spec(version: usize) -> Value {
    let setting = |index| value!({ "name": format!("SETTING_{index}"), "value": format!("value-{}", index + version) });
    value!({ "containers": [{
        "name": "main",
        "image": format!("registry.example.com/shop/web:1.4.{version}"),
        "ports": [{ "containerPort": 8080 }],
        "env": (0..5).map(setting).collect::<Value>(),
        "resources": { "requests": { "cpu": "100m", "memory": "128Mi" } },
        "readinessProbe": { "httpGet": { "path": "/", "port": 8080 } },
    }] })
}

pub fn deployment(name: &str, replicas: usize) -> Value {
    let labels = value!({ "app": name });
    let template = value!({ "metadata": { "labels": &labels }, "spec": pod_spec(0) });
    value!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "name": name },
        "spec": { "replicas": replicas, "selector": { "matchLabels": labels }, "template": template },
    })
}

pub fn node(number: usize) -> Value {
    let (name, size) = (format!("node-{number}"), value!({ "cpu": "16", "memory": "64Gi", "pods": "110" }));
    value!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": { "name": &name, "labels": { "kubernetes.io/hostname": &name } },
        "status": { "capacity": &size, "allocatable": size, "conditions": [{ "type": "Ready", "status": "True" }] },
    })
}

/// Whether it is new. Either way, it can take Pods.
pub fn create_namespace(client: &Client, name: &str) -> Result<bool> {
    let created =
        client.send(&Request::new("POST", "/api/v1/namespaces").json(&value!({ "metadata": { "name": name } })))?;
    let account = format!("/api/v1/namespaces/{name}/serviceaccounts/default");
    ensure!(wait_until(Duration::from_secs(600), || Ok(client.get(&account)?.is_success()))?, "{name} never came up");
    Ok(created.is_success())
}

pub fn create_deployments(client: &Client, namespace: &str, count: usize, replicas: usize) -> Result<()> {
    let create = Request::new("POST", format!("/apis/apps/v1/namespaces/{namespace}/deployments"));
    (0..count)
        .try_for_each(|number| send(client, &create.clone().json(&deployment(&format!("app-{number}"), replicas))))
}

pub fn delete_deployments(client: &Client, namespace: &str, count: usize) -> Result<()> {
    let path = |number| format!("/apis/apps/v1/namespaces/{namespace}/deployments/app-{number}");
    (0..count).try_for_each(|number| send(client, &Request::new("DELETE", path(number))))
}

fn send(client: &Client, request: &Request) -> Result<()> {
    let (code, reply) = client.send_unparsed(request)?;
    ensure!(code < 300, "{} {}: {}", request.method, request.path, String::from_utf8_lossy(&reply));
    Ok(())
}

pub fn count_pods(client: &Client, namespace: &str) -> Result<usize> {
    let page = client.expect(&Request::new("GET", format!("/api/v1/namespaces/{namespace}/pods?limit=1")))?;
    Ok(page["items"].items().len() + page.at("metadata.remainingItemCount").int() as usize)
}

pub fn has_pod(client: &Client, namespace: &str, field_selector: &str) -> Result<bool> {
    let path = format!("/api/v1/namespaces/{namespace}/pods?limit=1&fieldSelector={field_selector}");
    Ok(!client.expect(&Request::new("GET", path))?["items"].is_zero())
}
