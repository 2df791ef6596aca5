//! The rows that time requests.

use anyhow::Result;
use coracle_object::text::to_base64;
use coracle_object::{Value, json, value};
use coracle_parity::Request;
use coracle_schema::protobuf;

use super::generator::{Figure, Generator};
use super::report::number;
use super::{PODS, Side, crds, objects};

const GETS: usize = 40_000;
const UPDATES: usize = 200;
/// A stored Pod of the benchmark, as JSON.
const POD_BYTES: usize = 2900;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Protobuf,
}

/// A null body is none.
pub fn request(method: &str, path: &str, format: Format, body: &Value) -> Result<Value> {
    let (media_type, bytes) = match format {
        Format::Json => ("application/json", body.is_set().then(|| json::to_vec(body))),
        Format::Protobuf => {
            ("application/vnd.kubernetes.protobuf", body.is_set().then(|| protobuf::encode(body)).transpose()?)
        }
    };
    let headers = value!({ "accept": media_type, "content-type": media_type, "user-agent": "bench" });
    Ok(value!({ "method": method, "path": path, "headers": headers, "body": bytes.map(to_base64) }))
}

pub fn load(requests: Value, count: usize, connections: usize, streams: usize) -> Value {
    value!({ "kind": "load", "requests": requests, "count": count, "connections": connections, "streams": streams })
}

fn pods(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/pods")
}

fn pod(metadata: Value, version: usize) -> Value {
    value!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": objects::pod_spec(version) })
}

pub fn create_replicas(side: &mut Side, format: Format, namespace: &str) -> Result<Figure> {
    let create = request("POST", &pods(namespace), format, &pod(value!({ "generateName": "web-" }), 0))?;
    side.run(namespace, PODS, load(value!([create]), PODS, 4, 8))
}

pub fn create_distinct(side: &mut Side) -> Result<Figure> {
    let create = |number| {
        request("POST", &pods("distinct"), Format::Json, &pod(value!({ "name": format!("web-{number}") }), number))
    };
    side.run("distinct", PODS, load((0..PODS).map(create).collect::<Result<_>>()?, PODS, 4, 8))
}

pub fn get(side: &mut Side, format: Format) -> Result<Figure> {
    let some = side.cluster.client.expect(&Request::new("GET", pods("json") + "?limit=200"))?;
    let get = |pod: &Value| request("GET", &format!("{}/{}", pods("json"), pod.meta().name()), format, Value::null());
    side.run("json", GETS, load(some["items"].items().iter().map(get).collect::<Result<_>>()?, GETS, 4, 8))
}

pub fn list(side: &mut Side, format: Format) -> Result<Figure> {
    side.run("json", 20, load(value!([request("GET", &pods("json"), format, Value::null())?]), 20, 1, 1))
}

pub fn reapply(side: &mut Side) -> Result<Figure> {
    let apply = |manager| {
        let path = format!("/apis/apps/v1/namespaces/applied/deployments/idle?fieldManager={manager}");
        let mut apply = request("PATCH", &path, Format::Json, &objects::deployment("idle", 0))?;
        apply.set_at("headers.content-type", "application/apply-patch+yaml");
        Ok(apply)
    };
    let both: Value = ["one", "other"].map(apply).into_iter().collect::<Result<_>>()?;
    side.run("applied", 2, load(both.clone(), 2, 1, 1))?;
    side.run("applied", 2500, load(both, 2500, 1, 8))
}

pub fn fan_out(side: &mut Side, format: Format) -> Result<Figure> {
    let namespace = if format == Format::Json { "watched" } else { "watched-binary" };
    side.enter(namespace)?;
    let path = format!("/api/v1/namespaces/{namespace}/configmaps");
    let map = |version: usize| {
        let data = value!({ "version": version.to_string(), "settings": "key = value\n".repeat(50) });
        value!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "shared" }, "data": data })
    };
    let created = side.cluster.client.expect(&Request::new("POST", &path).json(&map(0)))?;
    let watch = format!(
        "{path}?watch=true&fieldSelector=metadata.name%3Dshared&resourceVersion={}",
        created.meta().resource_version()
    );
    let update = |version| request("PUT", &format!("{path}/shared"), format, &map(version));
    let updates: Value = (1..=UPDATES).map(update).collect::<Result<_>>()?;
    let watch = request("GET", &watch, format, Value::null())?;
    side.run(namespace, UPDATES, value!({ "kind": "watchers", "watchers": 1000, "watch": watch, "updates": updates }))
}

/// Eight items, each with two rules of its own and one over their list.
pub fn create_custom(side: &mut Side) -> Result<Figure> {
    crds::install(&side.cluster.client, &[crds::crd("Policy", 1, 2)])?;
    let create = |number: usize| {
        let item = |index| value!({ "name": format!("rule-{index}"), "kind": "Service", "port": 80 + number, "type": "Exact", "path": "/shop" });
        let items: Value = (0..4).map(item).collect();
        let object = value!({
            "apiVersion": "bench.example.com/v1",
            "kind": "Policy",
            "metadata": { "name": format!("policy-{number}") },
            "spec": { "section0": &items, "section1": items },
        });
        request("POST", "/apis/bench.example.com/v1/namespaces/custom/policys", Format::Json, &object)
    };
    // Upstream holds creates for two seconds after a CRD is established.
    side.run("custom", 1, load(value!([create(PODS)?]), 1, 1, 1))?;
    side.run("custom", PODS, load((0..PODS).map(create).collect::<Result<_>>()?, PODS, 4, 8))
}

pub fn floors(generator: &Generator) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let reply = |bytes: usize, count, connections, streams| {
        let mut job = load(value!([request("GET", "/", Format::Json, Value::null())?]), count, connections, streams);
        job.set("kind", "reply");
        job.set("bytes", bytes);
        generator.time(&job)
    };
    let file = folder.path().join("synced").display().to_string();
    let floors = [
        ("hyper and rustls alone, a reply of a Pod's size", reply(POD_BYTES, GETS, 4, 8)?),
        ("the same, of the list's size", reply(POD_BYTES * PODS, 20, 1, 1)?),
        (
            "one write of a Pod's size, and its fsync",
            generator.time(&value!({ "kind": "fsync", "file": file, "bytes": POD_BYTES, "count": 1000 }))?,
        ),
    ];
    let rows =
        floors.map(|(name, figure)| format!("| {name} | {} | {} |\n", number(Some(figure.amount)), number(figure.p99)));
    Ok(format!("| floor | ms each | p99 |\n|---|--:|--:|\n{}", rows.concat()))
}
