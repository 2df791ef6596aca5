//! Single requests on an object with many fields.

use std::time::{Duration, Instant};

use anyhow::Result;
use coracle_object::{Map, Value, value};
use coracle_parity::{Client, Request};

use super::{Options, patch};
use crate::cluster::Coracle;

const USUAL: usize = 500;
/// Linear work gives 10, sorting a little more, and quadratic work 100.
const MOST_GROWTH: f64 = 30.0;
const TEMPLATES: &str = "/api/v1/namespaces/default/podtemplates";

/// Given the path of an object that `alice` has applied with this many variables and labels.
type Work = fn(&str, usize) -> Request;

const WORK: [(&str, Work); 6] = [
    ("create, with a long keyed list", |_, size| Request::new("POST", TEMPLATES).json(&template("new", size, "a"))),
    ("replace every item", |path, size| Request::new("PUT", path).json(&template(&format!("of-{size}"), size, "b"))),
    ("strategic patch of every item", |path, size| patch(path, "strategic-merge-patch+json", &template("", size, "b"))),
    ("forced apply by a second manager", |path, size| {
        patch(path, "apply-patch+yaml", &template(&format!("of-{size}"), size, "b"))
    }),
    ("small patch under large managedFields", |path, _| {
        patch(path, "merge-patch+json", &value!({ "metadata": { "annotations": { "a": "b" } } }))
    }),
    ("JSON patch of every item", |path, size| {
        let replace = |index| value!({ "op": "replace", "path": format!("/template/spec/containers/0/env/{index}/value"), "value": "b" });
        patch(path, "json-patch+json", &(0..size).map(replace).collect())
    }),
];

fn template(name: &str, size: usize, text: &str) -> Value {
    let variables: Value = (0..size).map(|index| value!({ "name": format!("V{index}"), "value": text })).collect();
    let labels: Map = (0..size).map(|index| (format!("label-{index}"), text)).collect();
    value!({
        "apiVersion": "v1",
        "kind": "PodTemplate",
        "metadata": { "name": Some(name).filter(|name| !name.is_empty()), "labels": labels },
        "template": { "spec": { "containers": [{ "name": "main", "image": "web", "env": variables }] } },
    })
}

/// The best of several dry runs.
fn time(client: &Client, work: Work, size: usize) -> Result<Duration> {
    let mut request = work(&format!("{TEMPLATES}/of-{size}"), size);
    let is_apply = request.headers.iter().any(|(_, value)| value.contains("apply"));
    request.path += if is_apply { "?dryRun=All&fieldManager=bob&force=true" } else { "?dryRun=All" };
    client.expect(&request)?;
    let once = |_| {
        let began = Instant::now();
        client.send_unparsed(&request).map(|_| began.elapsed())
    };
    Ok((0..5).map(once).collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or_default())
}

/// Returns whether all grow slowly enough.
pub fn run(coracle: &Coracle, options: &Options) -> Result<bool> {
    let cluster = coracle.start(&["--ephemeral", "--nodes=0"])?;
    for size in [USUAL, 10 * USUAL] {
        let (name, applied) = (format!("of-{size}"), "apply-patch+yaml");
        cluster.client.expect(&patch(
            &format!("{TEMPLATES}/{name}?fieldManager=alice"),
            applied,
            &template(&name, size, "a"),
        ))?;
    }
    let mut is_in_step = true;
    for (name, work) in WORK.into_iter().filter(|(name, _)| options.includes(name)) {
        let (usual, large) = (time(&cluster.client, work, USUAL)?, time(&cluster.client, work, 10 * USUAL)?);
        let growth = large.div_duration_f64(usual);
        println!("{name:56} {usual:8.1?} {large:8.1?} {growth:5.1}x");
        is_in_step &= growth < MOST_GROWTH;
    }
    Ok(is_in_step)
}
