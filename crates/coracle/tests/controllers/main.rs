//! What the controllers do that upstream cannot show, through the real API.

mod clock;
mod faults;
mod nodes;
mod rig;
mod settling;
mod watch_faults;

use std::time::Duration;

use coracle::Cluster;
use coracle_object::{Value, value};
use coracle_parity::{Client, Request, wait_until};

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const WEB: &str = "/apis/apps/v1/namespaces/default/deployments/web";
const PODS: &str = "/api/v1/namespaces/default/pods";

/// Runs a test once a Deployment with these annotations is available on simulated nodes.
fn with_deployment(annotations: Value, test: impl FnOnce(&Client, Value)) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let cluster = runtime.block_on(Cluster::builder().nodes(2).start()).unwrap();
    let client = Client::from_kubeconfig(cluster.kubeconfig()).unwrap();
    let labels = value!({ "app": "web" });
    let pod = value!({
        "initContainers": [{ "name": "setup", "image": "setup:1" }, { "name": "proxy", "image": "proxy:1", "restartPolicy": "Always" }],
        "containers": [{ "name": "main", "image": "web:1", "resources": { "requests": { "cpu": "100m" } } }],
    });
    let deployment = value!({
        "metadata": { "name": "web", "annotations": annotations },
        "spec": { "replicas": 2, "selector": { "matchLabels": &labels }, "template": { "metadata": { "labels": labels }, "spec": pod } },
    });
    client.expect(&Request::new("POST", DEPLOYMENTS).json(&deployment)).unwrap();
    test(&client, wait_for(&client, WEB, |web| web["status"]["availableReplicas"].int() == 2));
}

fn wait_for(client: &Client, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
    assert!(wait_until(Duration::from_secs(60), || Ok(holds(&client.get(path)?.body))).unwrap(), "{path}");
    client.get(path).unwrap().body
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
