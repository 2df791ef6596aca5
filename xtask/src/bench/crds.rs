//! Installing a set of CRDs, as an operator's test suite does before its first test.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use coracle_object::{Map, Value, value};
use coracle_parity::{Client, Request, wait_until, yaml};

/// Creates them one after another, and waits until each can be listed.
pub fn install(client: &Client, crds: &[Value]) -> Result<Duration> {
    let create = |crd| Request::new("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions").json(crd);
    let requests: Vec<Request> = crds.iter().map(create).collect();
    let began = Instant::now();
    for request in &requests {
        let (code, reply) = client.send_unparsed(request)?;
        ensure!(code == 201, "a CRD was refused: {}", String::from_utf8_lossy(&reply));
    }
    for spec in crds.iter().map(|crd| &crd["spec"]) {
        let version = spec["versions"].items().iter().find(|version| version["served"].bool());
        let version = version.context("a CRD serves no version")?["name"].str();
        let list = format!("/apis/{}/{version}/{}", spec["group"].str(), spec["names"]["plural"].str());
        ensure!(
            wait_until(Duration::from_secs(120), || Ok(client.get(&list)?.is_success()))?,
            "{list} is never served"
        );
    }
    Ok(began.elapsed())
}

/// The CRDs in a folder's YAML and JSON files.
pub fn read(folder: &Path) -> Result<Vec<Value>> {
    let mut crds = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let file = entry?.path();
        if file.extension().is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end == *known)) {
            let documents = yaml::documents(&fs::read_to_string(&file)?).with_context(|| file.display().to_string())?;
            crds.extend(documents.into_iter().filter(|document| document["kind"] == "CustomResourceDefinition"));
        }
    }
    ensure!(!crds.is_empty(), "{} holds no CRD", folder.display());
    crds.sort_by_key(|crd| crd["metadata"]["name"].to_str());
    Ok(crds)
}

/// As many CRDs, versions, fields, CEL rules and bytes as Gateway API's standard channel has, near enough.
pub fn generate() -> Vec<Value> {
    let sizes =
        [("Route", 2, 19), ("Gate", 2, 6), ("Stream", 1, 12), ("Backend", 2, 4), ("Lane", 2, 1), ("Grant", 1, 1)];
    sizes.into_iter().map(|(kind, versions, sections)| crd(kind, versions, sections)).collect()
}

/// Each is as large as the largest of that channel.
pub fn fifty_large() -> Vec<Value> {
    (0..50).map(|number| crd(&format!("Large{number}"), 2, 19)).collect()
}

pub fn crd(kind: &str, versions: usize, sections: usize) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let spec: Map = (0..sections).map(|index| (format!("section{index}"), section(index))).collect();
    let schema = value!({ "type": "object", "properties": { "spec": { "type": "object", "properties": spec } } });
    let version = |index: usize| {
        let name = format!("v{}", index + 1);
        value!({ "name": name, "served": true, "storage": index == 0, "schema": { "openAPIV3Schema": &schema } })
    };
    value!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.bench.example.com") },
        "spec": {
            "group": "bench.example.com",
            "scope": "Namespaced",
            "names": { "kind": kind, "plural": &plural },
            "versions": (0..versions).map(version).collect::<Value>(),
        },
    })
}

/// A list of rules with ten described fields and three CEL rules, which `index` keeps from being the same as others.
fn section(index: usize) -> Value {
    let description = "What this field is for, and how it bears on its neighbours. ".repeat(6);
    let text =
        |pattern: &str| value!({ "type": "string", "maxLength": 253, "pattern": pattern, "description": &description });
    let number =
        value!({ "type": "integer", "format": "int32", "minimum": 1, "default": 1, "description": &description });
    let rule = |rule: String| value!({ "rule": rule, "message": "the fields do not agree" });
    let name = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
    let item = value!({
        "type": "object",
        "description": &description,
        "required": ["name"],
        "properties": {
            "group": text(name),
            "kind": text("^[A-Z][a-zA-Z0-9]*$"),
            "name": text(name),
            "namespace": text(name),
            "path": text("^/"),
            "port": &number,
            "type": { "type": "string", "enum": ["Exact", "Prefix"], "default": "Prefix", "description": &description },
            "weight": &number,
        },
        "x-kubernetes-validations": [
            rule(format!("self.type == 'Exact' && has(self.path) ? !self.path.contains('/{index}/') : true")),
            rule(format!("!has(self.kind) || self.kind != 'Service' || self.port > {index}")),
        ],
    });
    value!({
        "type": "array",
        "maxItems": 16,
        "description": &description,
        "items": item,
        "x-kubernetes-validations": [rule("self.all(a, self.exists_one(b, a.name == b.name))".to_owned())],
    })
}
