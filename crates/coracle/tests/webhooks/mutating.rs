//! Webhooks that change objects.

use coracle_object::{Value, value};

use crate::server::Server;
use crate::{CONFIG_MAPS, Lab, allow, hook, patching, rule};

fn add(path: &str, value: impl Into<Value>) -> Value {
    patching(value!([{ "op": "add", "path": path, "value": value.into() }]))
}

#[test]
fn a_webhook_that_asks_for_it_runs_once_more_after_a_later_change() {
    let server = Server::start(|path, _| add(&format!("/metadata/labels/{path}"), "set"));
    let (lab, again) = (Lab::new(), value!({ "reinvocationPolicy": "IfNeeded" }));
    let policies = [("a", again.clone()), ("b", value!({})), ("c", again)];
    lab.configure("mutating", policies.map(|(name, policy)| hook(name, server.at(name), policy)));

    let created = lab.create(value!({ "own": "set" }));
    assert_eq!(created.body.at("metadata.labels").map().len(), 4);
    assert_eq!(server.paths(), ["a", "b", "c", "a"]);
    lab.create(created.body.at("metadata.labels").clone());
    assert_eq!(server.paths(), ["a", "b", "c"]);
}

#[test]
fn an_injected_container_gets_its_defaults_and_its_token() {
    let server = Server::start(|_, _| {
        add("/spec/containers/-", value!({ "name": "sidecar", "image": "proxy:1", "unknown": 1 }))
    });
    let lab = Lab::new();
    lab.send("POST", "/api/v1/namespaces/default/serviceaccounts", value!({ "metadata": { "name": "default" } }));
    lab.configure("mutating", [hook("a", server.at("inject"), value!({ "rules": [rule("", "v1", "pods")] }))]);
    let pod =
        value!({ "metadata": { "name": "web" }, "spec": { "containers": [{ "name": "web", "image": "web:1" }] } });
    let created = lab.send("POST", "/api/v1/namespaces/default/pods", pod).body;

    let sidecar = &created["spec"]["containers"][1];
    assert_eq!(sidecar["imagePullPolicy"], "IfNotPresent");
    assert_eq!(sidecar["volumeMounts"][0]["mountPath"], "/var/run/secrets/kubernetes.io/serviceaccount");
    assert!(sidecar["unknown"].is_null());
}

#[test]
fn an_equivalent_version_is_converted_for_the_webhook_and_back() {
    let (lab, server) = (Lab::new(), Server::start(|_, _| add("/spec/targetCPUUtilizationPercentage", 33)));
    let rules = value!([rule("autoscaling", "v1", "horizontalpodautoscalers")]);
    let create = || {
        let spec = value!({ "maxReplicas": 3, "scaleTargetRef": { "apiVersion": "apps/v1", "kind": "Deployment", "name": "web" } });
        let path = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers?dryRun=All";
        let created = lab.send("POST", path, value!({ "metadata": { "name": "web" }, "spec": spec })).body;
        created["spec"]["metrics"][0].at("resource.target.averageUtilization").int()
    };
    lab.configure("mutating", [hook("a", server.at("old"), value!({ "rules": &rules }))]);
    assert_eq!(create(), 33);
    let request = &server.heard()[0].review["request"];
    let versions = ["kind.version", "requestKind.version", "object.apiVersion"].map(|path| request.at(path).str());
    assert_eq!(versions, ["v1", "v2", "autoscaling/v1"]);
    assert!(request["dryRun"].bool());

    lab.configure("mutating", [hook("a", server.at("old"), value!({ "rules": rules, "matchPolicy": "Exact" }))]);
    assert_eq!(create(), 80);
}

#[test]
fn a_patch_that_cannot_apply_fails_the_request_whatever_the_failure_policy() {
    let server = Server::start(|_, request| match request["operation"].str() {
        "CREATE" if request.at("object.metadata.labels").is_set() => allow(),
        _ => add("/metadata/labels/a", "b"),
    });
    let lab = Lab::new();
    lab.configure("mutating", [hook("a", server.at("label"), value!({ "failurePolicy": "Ignore" }))]);
    let complaint = r#"add operation does not apply: doc is missing path: "/metadata/labels/a": missing value"#;
    assert_eq!(lab.refusal(), format!("Internal error occurred: {complaint}"));

    let created = lab.create(value!({ "own": "set" })).body;
    let refused = lab.send("DELETE", &format!("{CONFIG_MAPS}/{}", created.meta().name()), value!({})).body;
    assert!(
        refused["message"].str().ends_with("attempted to modify the object, which is not supported for this operation")
    );
}

#[test]
fn a_patch_loses_the_empty_lists_that_the_webhook_was_not_shown() {
    let server = Server::start(|path, _| if path == "patch" { add("/spec/podSelector", value!({})) } else { allow() });
    let (lab, path) = (Lab::new(), "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies");
    let policy = value!({ "metadata": { "name": "web" }, "spec": { "ingress": [] } });
    lab.send("POST", path, policy.clone());
    let generation_through = |answer: &str| {
        let rules = value!({ "rules": [rule("networking.k8s.io", "v1", "networkpolicies")] });
        lab.configure("mutating", [hook("a", server.at(answer), rules)]);
        let replaced = lab.send("PUT", &format!("{path}/web"), policy.clone()).body;
        assert!(server.heard()[0].review.at("request.object.spec.ingress").is_null());
        replaced.meta().generation()
    };
    assert_eq!([generation_through("patch"), generation_through("allow")], [1, 2]);
}

#[test]
fn a_webhook_is_shown_what_validation_or_storage_then_changes() {
    let (lab, server) = (Lab::new(), Server::start(|_, _| allow()));
    lab.configure("mutating", [hook("a", server.at("a"), value!({ "rules": [rule("*", "v1", "*")] }))]);
    let shown = |path: &str, mut object: Value| {
        object.set_at("metadata.name", "one");
        let reply = lab.send("POST", path, object).body;
        (server.heard().pop().unwrap().review.at("request.object").clone(), reply)
    };
    let (secret, stored) = shown("/api/v1/namespaces/default/secrets", value!({ "data": json(r#"{"a": null}"#) }));
    assert_eq!((secret["data"].get("a"), &stored["data"]["a"]), (Some(Value::null()), &"".into()));

    let strategy = value!({ "spec": { "strategy": { "type": "Recreate", "rollingUpdate": {} } } });
    let (deployment, _) = shown("/apis/apps/v1/namespaces/default/deployments", strategy);
    assert_eq!(*deployment.at("spec.strategy.rollingUpdate"), value!({ "maxSurge": 0, "maxUnavailable": 0 }));

    let devices = value!({ "spec": { "devices": [{ "name": "a", "taints": [{ "key": "a" }] }] } });
    let (slice, _) = shown("/apis/resource.k8s.io/v1/resourceslices", devices);
    assert!(slice.at("spec.devices")[0]["taints"][0]["timeAdded"].time().is_some(), "{slice}");
}

fn json(text: &str) -> Value {
    coracle_object::json::from_slice(text.as_bytes()).unwrap()
}

#[test]
fn a_patch_in_the_old_version_repeats_the_metric_of_an_autoscaler_without_a_cpu_target() {
    let (lab, server) = (Lab::new(), Server::start(|_, _| add("/spec/maxReplicas", 4)));
    let rules = value!({ "rules": [rule("autoscaling", "v1", "horizontalpodautoscalers")] });
    lab.configure("mutating", [hook("a", server.at("a"), rules)]);
    let target = value!({ "type": "AverageValue", "averageValue": "1" });
    let metric = value!({ "type": "Pods", "pods": { "metric": { "name": "load" }, "target": target } });
    let workload = value!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "web" });
    let spec = value!({ "maxReplicas": 3, "scaleTargetRef": workload, "metrics": [&metric] });
    let path = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers";
    let created = lab.send("POST", path, value!({ "metadata": { "name": "web" }, "spec": spec })).body;
    assert_eq!(*created.at("spec.metrics"), value!([&metric, &metric]));
}
