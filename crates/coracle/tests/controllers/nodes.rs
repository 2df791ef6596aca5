//! Failing nodes and misbehaving Pods, through the real API.

use std::time::Duration;

use coracle::{Cluster, PodRule};
use coracle_object::{Value, conditions, value};
use coracle_parity::Request;

use crate::PODS;
use crate::rig::{Rig, pod_template};

fn condition<'a>(object: &'a Value, kind: &str) -> &'a str {
    conditions::find(&object["status"], kind)["status"].str()
}

#[test]
fn a_failed_nodes_pod_is_replaced_after_its_toleration_and_hangs_until_the_node_is_back() {
    let rig = Rig::of(Cluster::builder().nodes(2));
    let spec =
        value!({ "selector": { "matchLabels": { "app": "web" } }, "template": pod_template(Value::Null, "Always") });
    rig.create("/apis/apps/v1/namespaces/default/replicasets", value!({ "metadata": { "name": "web" }, "spec": spec }));
    rig.settle();
    let first = rig.get(PODS).body["items"][0].clone();
    let name = first["spec"]["nodeName"].str();
    let node = || rig.get(&format!("/api/v1/nodes/{name}")).body;
    let pod = || rig.get(&format!("{PODS}/{}", first.meta().name())).body;

    rig.runtime.block_on(rig.cluster.fail_node(name)).unwrap();
    rig.advance(Duration::from_secs(200));
    assert_eq!((condition(&node(), "Ready"), condition(&pod(), "Ready")), ("Unknown", "False"));
    assert_eq!(node()["spec"]["taints"][0]["key"], "node.kubernetes.io/unreachable");
    assert!(!pod().meta().is_terminating());

    rig.advance(Duration::from_secs(200));
    assert!(pod().meta().is_terminating() && pod()["status"]["phase"] == "Running");
    assert_eq!(rig.get(PODS).body["items"].items().iter().filter(|pod| condition(pod, "Ready") == "True").count(), 1);

    rig.runtime.block_on(rig.cluster.restore_node(name)).unwrap();
    rig.settle();
    assert_eq!((condition(&node(), "Ready"), pod()["reason"].str()), ("True", "NotFound"));
    assert!(node()["spec"]["taints"].is_zero() && !node().to_string().contains("simulated.coracle/"), "{}", node());
}

#[test]
fn only_a_simulated_node_that_exists_can_be_failed() {
    let rig = Rig::running("none");
    rig.create("/api/v1/nodes", value!({ "metadata": { "name": "real" } }));
    let refusal = |name| rig.runtime.block_on(rig.cluster.fail_node(name)).unwrap_err().to_string();
    assert!(refusal("real").contains("is not simulated") && refusal("absent").contains("there is no node"));
}

#[test]
fn a_rule_crashes_a_pod_whose_logs_can_be_read_and_clearing_it_heals_the_pod() {
    let rig = Rig::of(Cluster::builder().nodes(1).pod_rule(PodRule::image("web").crash_loop().logs("starting\npanic")));
    let mut pod = pod_template(Value::Null, "Always");
    pod["metadata"].set("name", "web");
    rig.create(PODS, pod);
    rig.settle();
    let container = || rig.get(&format!("{PODS}/web")).body["status"]["containerStatuses"][0].clone();
    assert_eq!(container()["state"]["waiting"]["reason"], "CrashLoopBackOff");
    let log = |options: &str| {
        let request = Request::new("GET", format!("{PODS}/web/log?{options}"));
        String::from_utf8(rig.client.send_unparsed(&request).unwrap().1).unwrap()
    };
    assert_eq!([log("previous=true"), log("follow=true&tailLines=1")], ["starting\npanic\n", "panic\n"]);
    assert!(log("timestamps=true").contains(".000000000Z starting\n"));

    rig.runtime.block_on(rig.cluster.clear_pod_rules()).unwrap();
    rig.advance(Duration::from_secs(300));
    assert!(container()["ready"].bool() && container()["lastState"]["terminated"]["exitCode"].int() == 1);
    assert_eq!(rig.get("/api/v1/namespaces/kube-system/configmaps/coracle-pod-rules").code, 404);
}
