//! What the controllers do that upstream cannot show, through the real API.

mod assumptions;
mod ceiling;
mod clock;
mod devices;
mod faults;
mod later_releases;
mod makers;
mod nodes;
mod refusals;
mod releases;
mod rig;
mod settling;
#[path = "../shared/mod.rs"]
mod shared;
mod watch_faults;

use std::time::Duration;

use coracle::Cluster;
use coracle_object::{Value, value};
use coracle_parity::{Client, Request};

use self::rig::Rig;

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const WEB: &str = "/apis/apps/v1/namespaces/default/deployments/web";
const PODS: &str = "/api/v1/namespaces/default/pods";

/// Runs a test once a Deployment with these annotations is available on simulated nodes.
fn with_deployment(annotations: Value, test: impl FnOnce(&Client, Value)) {
    let rig = Rig::of(Cluster::builder().nodes(2));
    let labels = value!({ "app": "web" });
    let pod = value!({
        "initContainers": [{ "name": "setup", "image": "setup:1" }, { "name": "proxy", "image": "proxy:1", "restartPolicy": "Always" }],
        "containers": [{ "name": "main", "image": "web:1", "resources": { "requests": { "cpu": "100m" } } }],
    });
    let deployment = value!({
        "metadata": { "name": "web", "annotations": annotations },
        "spec": { "replicas": 2, "selector": { "matchLabels": &labels }, "template": { "metadata": { "labels": labels }, "spec": pod } },
    });
    rig.create(DEPLOYMENTS, deployment);
    test(&rig.client, wait_for(&rig.client, WEB, |web| web["status"]["availableReplicas"].int() == 2));
}

fn wait_for(client: &Client, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
    client.wait_for(path, Duration::from_secs(60), holds).unwrap()
}

#[test]
fn the_overlap_annotation_is_removed_without_a_new_generation() {
    let overlap = "deployment.kubernetes.io/error-selector-overlapping-with";
    with_deployment(value!({ (overlap): "other" }), |_, web| {
        assert_eq!((web.meta().annotation(overlap), web.meta().generation()), (None, 1));
    });
}

#[test]
fn simulated_nodes_share_the_pods_and_stop_them_for_a_foreground_deletion() {
    with_deployment(Value::Null, |client, _| {
        let pods = client.get(PODS).unwrap().body;
        assert_ne!(pods["items"][0]["spec"]["nodeName"], pods["items"][1]["spec"]["nodeName"]);
        client.expect(&Request::new("DELETE", WEB).json(&value!({ "propagationPolicy": "Foreground" }))).unwrap();
        wait_for(client, WEB, |reply| reply["reason"] == "NotFound");
        assert_eq!(client.get(PODS).unwrap().body["items"].items().len(), 0);
    });
}

#[test]
fn a_pod_without_a_grace_period_is_seen_terminating_for_as_long_as_its_removal_pauses() {
    let rig = Rig::of(Cluster::builder().nodes(0).pod_removal_pause(rig::HOUR));
    rig.apply("{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: web}]}}");
    let (path, kubeconfig) = (format!("{PODS}/web"), rig.cluster.kubeconfig().to_owned());
    let request = Request::new("DELETE", &path);
    std::thread::spawn(move || Client::from_kubeconfig(&kubeconfig).unwrap().send(&request));
    wait_for(&rig.client, &path, |pod| pod.meta().deletion_grace_seconds() == Some(0));
    rig.settle();
    assert_eq!(rig.get(&path).code, 200);
}
