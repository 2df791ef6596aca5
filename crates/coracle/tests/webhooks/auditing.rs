//! The audit log under a policy. The expected events are as upstream 1.34 wrote them for such requests.

use coracle::Cluster;
use coracle_object::{Value, json, value};
use coracle_parity::{Request, wait_until};
use tempfile::TempDir;

use crate::server::Server;
use crate::{CONFIG_MAPS, Lab, allow, hook, patching};

struct Audited {
    lab: Lab,
    folder: TempDir,
}

impl Audited {
    /// The rule is for ConfigMaps.
    fn at(mut rule: Value) -> Audited {
        let folder = tempfile::tempdir().unwrap();
        rule.set("resources", value!([{ "group": "", "resources": ["configmaps"] }]));
        let policy = value!({ "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule] });
        std::fs::write(folder.path().join("policy"), policy.to_string()).unwrap();
        let builder = Cluster::builder().audit_log_path(folder.path().join("log"));
        Audited { lab: Lab::of(builder.audit_policy_file(folder.path().join("policy"))), folder }
    }

    fn events(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap();
        log.lines().filter_map(|line| json::from_slice(line.as_bytes()).ok()).collect()
    }

    fn last(&self) -> Value {
        self.events().pop().unwrap()
    }

    fn stages(&self) -> Value {
        self.events().iter().map(|event| &event["stage"]).collect()
    }
}

#[test]
fn each_level_adds_a_body() {
    let sent = value!({ "metadata": { "name": "a" }, "data": { "k": "v" }, "unknown": 1 });
    let decoded =
        value!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "a" }, "data": { "k": "v" } });
    for (level, bodies) in [("Metadata", 0), ("Request", 1), ("RequestResponse", 2)] {
        let audited = Audited::at(value!({ "level": level }));
        let created = audited.lab.send("POST", CONFIG_MAPS, sent.clone()).body;
        let event = audited.last();
        assert_eq!(audited.stages(), value!(["RequestReceived", "ResponseComplete"]));
        assert_eq!((event["level"].str(), event.at("objectRef.name").str()), (level, "a"));
        assert_eq!(event.get("requestObject"), (bodies > 0).then_some(&decoded));
        assert_eq!(event.get("responseObject"), (bodies > 1).then_some(&created));

        audited.lab.send("POST", CONFIG_MAPS, sent.clone());
        assert_eq!(audited.last()["responseStatus"]["message"], r#"configmaps "a" already exists"#);
    }
}

#[test]
fn a_rule_omits_stages_and_managed_fields() {
    let rule = value!({ "level": "RequestResponse", "omitStages": ["RequestReceived"], "omitManagedFields": true });
    let audited = Audited::at(rule);
    assert!(audited.lab.create(value!({ "a": "b" })).body.at("metadata.managedFields").is_set());
    let in_protobuf = Request::new("GET", CONFIG_MAPS).header("Accept", "application/vnd.kubernetes.protobuf");
    audited.lab.client.send(&in_protobuf).unwrap();
    assert_eq!(audited.stages(), value!(["ResponseComplete", "ResponseComplete"]));
    assert_eq!(audited.last()["responseObject"]["items"][0].at("metadata.labels.a"), "b");
    assert!(audited.events().iter().all(|event| !event.to_string().contains("managedFields")));
}

#[test]
fn a_watch_has_three_stages_and_a_bad_token_one() {
    let audited = Audited::at(value!({ "level": "Metadata" }));
    let stranger = Request { anonymous: true, ..Request::new("GET", CONFIG_MAPS) };
    assert_eq!(audited.lab.client.send(&stranger.header("Authorization", "Bearer nope")).unwrap().code, 401);
    audited.lab.client.get(&format!("{CONFIG_MAPS}?watch=1&timeoutSeconds=1")).unwrap();
    assert!(wait_until(std::time::Duration::from_secs(60), || Ok(audited.events().len() == 4)).unwrap());
    assert_eq!(audited.stages(), value!(["ResponseStarted", "RequestReceived", "ResponseStarted", "ResponseComplete"]));
    assert_eq!(audited.events()[1]["auditID"], audited.last()["auditID"]);
}

#[test]
fn webhooks_and_policies_annotate_an_event() {
    let server = Server::start(|path, _| match path {
        "change" => patching(value!([{ "op": "add", "path": "/data", "value": { "a": "b" } }])),
        "note" => value!({ "allowed": true, "auditAnnotations": { "seen": "yes" } }),
        "broken" => value!({ "allowed": "perhaps" }),
        _ => allow(),
    });
    for level in ["Metadata", "Request"] {
        let audited = Audited::at(value!({ "level": level }));
        let (lab, named) = (&audited.lab, |name| hook(name, server.at(name), value!({ "failurePolicy": "Ignore" })));
        lab.configure("mutating", ["pass", "change"].map(named));
        lab.configure("validating", ["note", "broken"].map(named));
        let policy = value!({
            "matchConstraints": { "resourceRules": [crate::rule("", "v1", "configmaps")] },
            "validations": [{ "expression": "true" }, { "expression": "false" }],
            "auditAnnotations": [{ "key": "k", "valueExpression": "'v'" }],
        });
        for (kinds, spec) in
            [("policies", policy), ("policybindings", value!({ "policyName": "p", "validationActions": ["Audit"] }))]
        {
            let path = format!("/apis/admissionregistration.k8s.io/v1/validatingadmission{kinds}");
            assert_eq!(lab.send("POST", &path, value!({ "metadata": { "name": "p" }, "spec": spec })).code, 201);
        }
        assert_eq!(lab.create(value!({})).code, 201);

        let patch = r#"{"configuration":"test","webhook":"change.example.com","patch":[{"op":"add","path":"/data","value":{"a":"b"}}],"patchType":"JSONPatch"}"#;
        let expected = value!({
            "authorization.k8s.io/decision": "allow",
            "authorization.k8s.io/reason": "",
            "mutation.webhook.admission.k8s.io/round_0_index_0": r#"{"configuration":"test","webhook":"pass.example.com","mutated":false}"#,
            "mutation.webhook.admission.k8s.io/round_0_index_1": r#"{"configuration":"test","webhook":"change.example.com","mutated":true}"#,
            "patch.webhook.admission.k8s.io/round_0_index_1": (level == "Request").then_some(patch),
            "failed-open.validating.webhook.admission.k8s.io/round_0_index_1": "broken.example.com",
            "note.example.com/seen": "yes",
            "p/k": "v",
            "validation.policy.admission.k8s.io/validation_failure": r#"[{"message":"failed expression: false","policy":"p","binding":"p","expressionIndex":1,"validationActions":["Audit"]}]"#,
        });
        assert_eq!(audited.last()["annotations"], expected);
    }
}
