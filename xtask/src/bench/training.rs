//! The work from which `cargo xtask pgo` learns. Code that it leaves out is compiled for size.

use std::path::Path;

use anyhow::{Context, Result};
use coracle_object::{Value, value};
use coracle_parity::{Client, Request, load_suite, suite_folder};

use super::generator::Generator;
use super::side::{Server, Side};
use super::{APART, ROWS, crds, dumps, objects, scale};
use crate::cluster::{Coracle, Profile};
use crate::replay::on_a_new_cluster;
use crate::{parallel, shell};

const LIVES: usize = 3000;
const DUMPED_OBJECTS: usize = 5000;

pub fn train(coracle: &Coracle) -> Result<()> {
    under_load(coracle).context("the benchmark's rows")?;
    one_request_at_a_time(coracle).context("one request at a time")?;
    scale::measure(coracle, 30, 100).context("Pods on simulated nodes")?;
    dumps::measure(coracle, &[DUMPED_OBJECTS]).context("dumps")?;
    every_area(coracle).context("the parity scripts")
}

fn under_load(coracle: &Coracle) -> Result<()> {
    let (generator, crds) = (Generator::find(Profile::Debug)?, crds::generate());
    let mut side = Side::start(Server::Coracle, coracle, &generator, &crds)?;
    let apart = APART.iter().filter(|(server, _)| *server == Server::Coracle).map(|(_, row)| row);
    ROWS.iter().chain(apart).try_for_each(|(name, _, row)| row(&mut side).map(drop).context(*name))
}

/// As most tests send them.
fn one_request_at_a_time(coracle: &Coracle) -> Result<()> {
    let data = tempfile::tempdir()?;
    let cluster = coracle.start(&[&format!("--data-dir={}", data.path().display()), "--nodes=0"])?;
    crds::install(&cluster.client, &[crds::crd("Policy", 1, 2)])?;
    for number in 0..LIVES {
        new_client(&cluster.kubeconfig)?;
        pods_life(&cluster.client, number)?;
        custom_objects_life(&cluster.client, number)?;
    }
    Ok(())
}

fn new_client(kubeconfig: &Path) -> Result<()> {
    const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    let client = Client::from_file(kubeconfig)?;
    for path in ["/api", "/apis"] {
        client.expect(&Request::new("GET", path).header("Accept", AGGREGATED))?;
    }
    client.expect(&Request::new("GET", "/apis/batch/v1"))?;
    client.expect(&Request::new("GET", "/api/v1/namespaces/default/configmaps")).map(drop)
}

fn pods_life(client: &Client, number: usize) -> Result<()> {
    const PODS: &str = "/api/v1/namespaces/default/pods";
    let name = format!("web-{number}");
    let metadata = value!({ "name": &name, "labels": { "app": &name }, "annotations": { "build": &name } });
    let mut pod =
        value!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": objects::pod_spec(number) });
    // So that no scheduler writes to it meanwhile.
    pod.set_at("spec.schedulerName", "none");
    let mut pod = client.expect(&Request::new("POST", PODS).json(&pod))?;
    pod.set_at("status.phase", "Running");
    let path = format!("{PODS}/{name}");
    client.expect(&Request::new("PUT", format!("{path}/status")).json(&pod))?;
    let patch = Request::new("PATCH", &path).json(&value!({ "metadata": { "labels": { "tier": &name } } }));
    let kind = ["application/merge-patch+json", "application/strategic-merge-patch+json"][number % 2];
    client.expect(&patch.header("Content-Type", kind))?;
    get_and_delete(client, &path)
}

fn custom_objects_life(client: &Client, number: usize) -> Result<()> {
    let name = format!("policy-{number}");
    let path = format!("/apis/bench.example.com/v1/namespaces/default/policys/{name}");
    for (manager, section) in [("user", "section0"), ("operator", "section1")] {
        let rule = |index| value!({ "name": format!("rule-{index}"), "kind": "Service", "port": 80 + number });
        let spec = value!({ (section): (0..4).map(rule).collect::<Value>() });
        let object = value!({ "apiVersion": "bench.example.com/v1", "kind": "Policy", "metadata": { "name": &name }, "spec": spec });
        let apply = Request::new("PATCH", format!("{path}?fieldManager={manager}")).json(&object);
        client.expect(&apply.header("Content-Type", "application/apply-patch+yaml"))?;
    }
    get_and_delete(client, &path)
}

fn get_and_delete(client: &Client, path: &str) -> Result<()> {
    ["GET", "DELETE"].into_iter().try_for_each(|method| client.expect(&Request::new(method, path)).map(drop))
}

/// Only one case of each script, or the starts would outweigh everything else.
fn every_area(coracle: &Coracle) -> Result<()> {
    let scripts = load_suite(&suite_folder(&shell::root()), "")?;
    let cases: Vec<_> = scripts.iter().filter_map(|script| script.cases.first()).collect();
    let outcomes = parallel::map(4, &cases, |case| on_a_new_cluster(coracle, case).with_context(|| case.name.clone()));
    outcomes.into_iter().collect()
}
