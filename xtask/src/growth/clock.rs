//! A month with an autoscaler, which would be 172,800 rounds if each were made.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use coracle_object::value;
use coracle_parity::{Client, Request};

use super::Options;
use super::objects::{create, create_service, settle, start};
use crate::cluster::Coracle;

const LONGEST: Duration = Duration::from_secs(1);

const ROWS: [(&str, bool); 2] = [
    ("advance 30d: an autoscaler without metrics", false),
    ("advance 30d: an autoscaler with simulated metrics", true),
];

fn prepare(client: &Client, has_metrics: bool) -> Result<()> {
    start(client, "deployments", value!({ "replicas": 3 }), 3)?;
    if has_metrics {
        create_service(client, None)?;
        let spec = value!({
            "group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
            "service": { "namespace": "default", "name": "web" },
        });
        let service = value!({ "metadata": { "name": "v1beta1.metrics.k8s.io" }, "spec": spec });
        create(client, "/apis/apiregistration.k8s.io/v1/apiservices", service)?;
    }
    let target = value!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "web" });
    let autoscaler = value!({ "spec": { "scaleTargetRef": target, "maxReplicas": 5 } });
    create(client, "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers", autoscaler)?;
    settle(client)
}

/// Returns whether each is quick enough.
pub fn run(coracle: &Coracle, options: &Options) -> Result<bool> {
    let mut is_quick = true;
    for (name, has_metrics) in ROWS.into_iter().filter(|(name, _)| options.includes(name)) {
        let cluster = coracle.start(&["--ephemeral"])?;
        let used = || cluster.cpu_time().context("this measure needs Linux");
        prepare(&cluster.client, has_metrics)?;
        let (before, began) = (used()?, Instant::now());
        cluster
            .client
            .expect(&Request::new("POST", "/coracle/v1/clock/advance").json(&value!({ "duration": "30d" })))?;
        let (elapsed, cpu) = (began.elapsed(), used()? - before);
        println!("{name:56} {elapsed:8.2?} with {cpu:.2?} of CPU");
        is_quick &= elapsed < LONGEST;
    }
    Ok(is_quick)
}
