//! Which writes a webhook hears of, what it is shown, and how it refuses.

use coracle_object::{Value, value};

use crate::server::Server;
use crate::{CONFIG_MAPS, Lab, allow, hook, patching, rule};

#[test]
fn a_review_shows_each_operation_with_its_objects_and_options() {
    let (lab, server) = (Lab::new(), Server::start(|_, _| allow()));
    lab.configure(
        "validating",
        [hook("a", server.at("check"), value!({ "admissionReviewVersions": ["v9", "v1beta1", "v1"] }))],
    );
    let name = lab.create(value!({})).body.meta().name().to_owned();
    lab.send("PATCH", &format!("{CONFIG_MAPS}/{name}"), value!({ "data": { "a": "b" } }));
    lab.send("DELETE", &format!("{CONFIG_MAPS}/{name}"), value!({}));

    let outline = |review: &Value| {
        let request = &review["request"];
        assert_eq!((review["apiVersion"].str(), request["name"].str()), ("admission.k8s.io/v1beta1", name.as_str()));
        value!([
            &request["operation"],
            request.at("options.kind"),
            request["oldObject"].is_set(),
            request["object"].is_set()
        ])
    };
    assert_eq!(
        server.heard().iter().map(|heard| outline(&heard.review)).collect::<Value>(),
        value!([
            ["CREATE", "CreateOptions", false, true],
            ["UPDATE", "UpdateOptions", true, true],
            ["DELETE", "DeleteOptions", true, false]
        ])
    );
}

#[test]
fn selectors_scopes_and_conditions_keep_writes_from_a_webhook() {
    let (lab, server) = (Lab::new(), Server::start(|_, _| allow()));
    let mut cluster_wide = rule("*", "*", "*");
    cluster_wide.set("scope", "Cluster");
    let narrowed = [
        ("object", value!({ "objectSelector": { "matchLabels": { "tier": "web" } } })),
        (
            "namespace",
            value!({ "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": "kube-system" } } }),
        ),
        ("condition", value!({ "matchConditions": [{ "name": "a", "expression": "has(object.data)" }] })),
        ("cluster", value!({ "rules": [cluster_wide] })),
        ("status", value!({ "rules": [rule("", "v1", "*/status")] })),
    ];
    lab.configure("validating", narrowed.map(|(name, fields)| hook(name, server.at(name), fields)));
    let hears = |method: &str, path: &str, body: Value| {
        assert!(lab.send(method, path, body).is_success());
        server.paths().join(" ")
    };
    let one = format!("{CONFIG_MAPS}/one");
    assert_eq!(hears("POST", CONFIG_MAPS, value!({ "metadata": { "name": "one" } })), "");
    assert_eq!(hears("PATCH", &one, value!({ "metadata": { "labels": { "tier": "web" } } })), "object");
    assert_eq!(hears("PATCH", &one, value!({ "metadata": { "labels": { "tier": "other" } } })), "object");
    assert_eq!(hears("PATCH", &one, value!({ "data": { "a": "b" } })), "condition");
    assert_eq!(
        hears("POST", "/api/v1/namespaces/kube-system/configmaps", value!({ "metadata": { "name": "one" } })),
        "namespace"
    );
    assert_eq!(hears("POST", "/api/v1/namespaces", value!({ "metadata": { "name": "team" } })), "cluster");
    assert_eq!(hears("PATCH", "/api/v1/namespaces/team/status", value!({})), "status");
}

#[test]
fn a_refusal_keeps_its_code_and_every_webhooks_warnings() {
    let server = Server::start(|path, request| match path {
        "label" => patching(value!([{ "op": "add", "path": "/data", "value": { "by": "label" } }])),
        "warn" => value!({ "allowed": true, "warnings": [request.at("object.data.by")] }),
        _ => value!({ "allowed": false, "status": { "code": 409, "reason": "Conflict", "message": "not today" } }),
    });
    let lab = Lab::new();
    lab.configure("mutating", [hook("a", server.at("label"), value!({}))]);
    lab.configure(
        "validating",
        ["deny", "warn"].map(|name| hook(name, server.at(name), value!({ "failurePolicy": "Ignore" }))),
    );
    let refused = lab.create(value!({}));
    assert_eq!(
        (refused.code, refused.body["reason"].str(), refused.warnings()),
        (409, "Conflict", vec!["label".into()])
    );
    assert_eq!(refused.body["message"], r#"admission webhook "deny.example.com" denied the request: not today"#);
}

#[test]
fn a_webhook_that_refuses_everything_can_still_be_removed() {
    let (lab, server) = (Lab::new(), Server::start(|_, _| value!({ "allowed": false })));
    lab.configure("validating", [hook("a", server.at("deny"), value!({ "rules": [rule("*", "*", "*/*")] }))]);
    assert_eq!(lab.refusal(), r#"admission webhook "a.example.com" denied the request without explanation"#);
    lab.configure("validating", []);
    assert_eq!(lab.create(value!({})).code, 201);
}

#[test]
fn an_endpoint_whose_pod_has_gone_is_not_assumed_to_admit() {
    let lab = Lab::new();
    let service = value!({ "metadata": { "name": "guard" }, "spec": { "ports": [{ "port": 443 }] } });
    assert_eq!(lab.send("POST", "/api/v1/namespaces/default/services", service).code, 201);
    let address = value!({ "ip": "192.0.2.1", "targetRef": { "kind": "Pod", "namespace": "default", "name": "gone" } });
    let subset = value!({ "addresses": [address], "ports": [{ "port": 443 }] });
    let endpoints = value!({ "metadata": { "name": "guard" }, "subsets": [subset] });
    assert_eq!(lab.send("POST", "/api/v1/namespaces/default/endpoints", endpoints).code, 201);
    lab.configure(
        "validating",
        [hook("a", value!({ "service": { "namespace": "default", "name": "guard" } }), value!({}))],
    );
    assert!(lab.refusal().contains("no endpoints available"));
}
