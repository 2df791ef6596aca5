//! The kinds and features of releases that no recording covers.

use std::time::Duration;

use coracle::Cluster;
use coracle_object::{Value, value};
use coracle_parity::{Reply, Request};

use crate::rig::{HOUR, Rig};
use crate::{PODS, wait_for};

const CLAIMS: &str = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";

fn cluster(version: &str) -> Rig {
    Rig::of(Cluster::builder().kubernetes_version(version).nodes(1))
}

/// With the class `gpu`, and a pool of a slice for each of these.
fn with_slices(version: &str, slices: &[&str]) -> Rig {
    let rig = cluster(version);
    rig.apply("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}");
    for (index, content) in slices.iter().enumerate() {
        let count = slices.len();
        rig.apply(&format!(
            "{{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {{name: slice-{index}}}, spec:
              {{driver: gpu.example.com, allNodes: true, pool: {{name: main, resourceSliceCount: {count}}}, {content}}}}}"
        ));
    }
    rig
}

/// A Pod with a claim from a template, whose one request has these fields too.
fn add_pod(rig: &Rig, name: &str, request: &str) {
    rig.apply(&format!(
        "{{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {{name: {name}}}, spec:
          {{spec: {{devices: {{requests: [{{name: gpu, exactly: {{deviceClassName: gpu, {request}}}}}]}}}}}}}}"
    ));
    rig.apply(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec:
          {{containers: [{{name: main, image: web}}], resourceClaims: [{{name: gpu, resourceClaimTemplateName: {name}}}]}}}}"
    ));
}

fn first_claim(rig: &Rig) -> Value {
    rig.get(CLAIMS).body["items"][0].clone()
}

fn has_condition(object: &Value, kind: &str, status: &str) -> bool {
    object.at("status.conditions").items().iter().any(|it| it["type"] == kind && it["status"] == status)
}

#[test]
fn mutating_policies_are_on_from_1_36() {
    let policies = "/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies";
    assert_eq!(cluster("1.35").get(policies).code, 404);
    let rig = cluster("1.36");
    rig.apply(
        r#"
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: sorted}
spec:
  reinvocationPolicy: Never
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {'a': ['c', 'b'].sort().join()}}"}}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: sorted}, spec: {policyName: sorted}}
"#,
    );
    assert_eq!(rig.create_config_map("one").body.at("data.a").str(), "bc");
}

#[test]
fn a_taint_rule_evicts_when_the_toleration_runs_out() {
    let rig = with_slices("1.37", &["devices: [{name: a}]"]);
    add_pod(&rig, "web", "tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 600}]");
    let rule = |effect: &str| {
        rig.apply(&format!(
            "{{apiVersion: resource.k8s.io/v1, kind: DeviceTaintRule, metadata: {{name: hot}}, spec:
              {{deviceSelector: {{driver: gpu.example.com}}, taint: {{key: hot, effect: {effect}}}}}}}"
        ));
    };
    let path = "/apis/resource.k8s.io/v1/devicetaintrules/hot";
    rule("None");
    rig.advance(HOUR);
    rule("NoExecute");
    rig.advance(Duration::from_secs(300));
    assert_eq!(rig.phase("web"), "Running");
    assert!(has_condition(&rig.get(path).body, "EvictionInProgress", "True"));
    rig.advance(Duration::from_secs(400));
    wait_for(&rig.client, PODS, |pods| pods["items"].items().is_empty());
    wait_for(&rig.client, path, |rule| has_condition(rule, "EvictionInProgress", "False"));
}

#[test]
fn counters_are_shared_across_the_slices_of_a_pool() {
    let draw = "consumesCounters: [{counterSet: card, counters: {memory: {value: 6Gi}}}]";
    let devices = format!("devices: [{{name: a, {draw}}}, {{name: b, {draw}}}]");
    let rig = with_slices("1.37", &["sharedCounters: [{name: card, counters: {memory: {value: 8Gi}}}]", &devices]);
    add_pod(&rig, "one", "");
    add_pod(&rig, "two", "");
    assert_eq!([rig.phase("one"), rig.phase("two")], ["Running", "Pending"]);
    assert!(!first_claim(&rig).at("metadata.ownerReferences")[0]["blockOwnerDeletion"].bool());
    let in_pool =
        |name| rig.names(&format!("/apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.pool.name={name}"));
    assert_eq!([in_pool("main").len(), in_pool("other").len()], [2, 0]);
}

#[test]
fn a_request_is_rounded_up_to_a_fractional_step() {
    let capacity = "{cores: {value: 1, requestPolicy: {default: 100m, validRange: {min: 100m, step: 100m}}}}";
    let rig = with_slices(
        "1.38",
        &[&format!("devices: [{{name: a, allowMultipleAllocations: true, capacity: {capacity}}}]")],
    );
    add_pod(&rig, "web", "capacity: {requests: {cores: 250m}}");
    assert_eq!(
        first_claim(&rig).at("status.allocation.devices.results")[0]["consumedCapacity"],
        value!({ "cores": "300m" })
    );
}

#[test]
fn every_class_is_an_extended_resource_that_quota_counts() {
    let rig = with_slices("1.37", &["devices: [{name: a}, {name: b}, {name: c}]"]);
    let name = "gpu.deviceclass.resource.k8s.io/devices";
    rig.apply(&format!(
        "{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: gpus}}, spec: {{hard: {{{name}: 3}}}}}}"
    ));
    rig.apply(
        "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec:
          {containers: [{name: main, image: web, resources: {limits: {deviceclass.resource.kubernetes.io/gpu: 2}}}]}}",
    );
    assert_eq!(rig.phase("web"), "Running");
    assert_eq!(rig.get("/api/v1/namespaces/default/resourcequotas/gpus").body.at("status.used")[name], "2");
}

#[test]
fn parts_of_a_claims_status_take_their_own_permissions() {
    let rig = with_slices("1.36", &["devices: [{name: a}]"]);
    add_pod(&rig, "web", "");
    let grant = |rule: &str| {
        rig.apply(&format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: driver}}, rules:
              [{{apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [patch]}}, {rule}]}}"
        ));
    };
    grant("");
    rig.apply(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: driver},
          roleRef: {kind: ClusterRole, name: driver}, subjects: [{kind: User, name: driver}]}",
    );
    let path = format!("{CLAIMS}/{}/status", first_claim(&rig).meta().name());
    let write = |status: Value| -> Reply {
        let request = Request::new("PATCH", &path).json(&value!({ "status": status }));
        let request = request.header("Content-Type", "application/merge-patch+json");
        rig.client.send(&request.header("Impersonate-User", "driver")).unwrap()
    };
    let report = value!({ "devices": [{ "driver": "gpu.example.com", "pool": "main", "device": "a" }] });
    assert!(write(report.clone()).body["message"].str().contains("resourceclaims/driver"));
    grant(
        "{apiGroups: [resource.k8s.io], resources: [resourceclaims/driver], resourceNames: [gpu.example.com],
          verbs: ['arbitrary-node:patch']}",
    );
    assert_eq!(write(report).code, 200);
    assert!(write(value!({ "reservedFor": [] })).body["message"].str().contains("resourceclaims/binding"));
}

#[test]
fn a_migration_leaves_one_stored_version() {
    let rig = cluster("1.37");
    let define = |stored: &str| {
        let schema = "schema: {openAPIV3Schema: {type: object}}";
        let versions =
            ["v1", "v2"].map(|it| format!("{{name: {it}, served: true, storage: {}, {schema}}}", it == stored));
        rig.apply(&format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: widgets.example.com}}, spec:
              {{group: example.com, scope: Cluster, names: {{plural: widgets, kind: Widget}}, versions: [{}]}}}}",
            versions.join(", ")
        ));
    };
    define("v1");
    rig.apply("{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}");
    define("v2");
    let version = || rig.get("/apis/example.com/v2/widgets/one").body.at("metadata.resourceVersion").clone();
    let before = version();
    rig.apply(
        "{apiVersion: storagemigration.k8s.io/v1, kind: StorageVersionMigration, metadata: {name: widgets}, spec:
          {resource: {group: example.com, resource: widgets}}}",
    );
    let migration = "/apis/storagemigration.k8s.io/v1/storageversionmigrations/widgets";
    wait_for(&rig.client, migration, |it| has_condition(it, "Succeeded", "True"));
    assert_ne!(version(), before);
    let definition = rig.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com").body;
    assert_eq!(*definition.at("status.storedVersions"), value!(["v2"]));
}

#[test]
fn the_serving_authority_is_published_and_old_certificate_requests_go() {
    let rig = cluster("1.37");
    let requests = "/apis/certificates.k8s.io/v1/namespaces/default/podcertificaterequests";
    let spec = value!({
        "signerName": "example.com/a", "podName": "web", "podUID": "a", "nodeName": "node", "nodeUID": "b",
        "serviceAccountName": "default", "serviceAccountUID": "c",
        "stubPKCS10Request": "MH8wMwIBADAAMCowBQYDK2VwAyEAgJfukw+2E/tZBf8tRHOdvIv4gRR7C2gQF7HZxHKd/XagADAFBgMrZXADQQBScAggCKtotclBGT+FOZcr45EWIZKAfldlIGjX3zz222TEDWkReYmPf37Pnvx7d/XFEtq71FkVDIIGTBtF3qMB",
    });
    rig.create(requests, value!({ "metadata": { "name": "one" }, "spec": spec }));
    rig.settle();
    assert_eq!(rig.names(requests), ["one"]);
    rig.advance(HOUR);
    wait_for(&rig.client, requests, |list| list["items"].items().is_empty());

    let bundles = rig.get("/apis/certificates.k8s.io/v1/clustertrustbundles").body;
    let root = rig.get("/api/v1/namespaces/default/configmaps/kube-root-ca.crt").body;
    assert_eq!(bundles["items"][0].at("spec.signerName").str(), "kubernetes.io/kube-apiserver-serving");
    assert_eq!(*bundles["items"][0].at("spec.trustBundle"), root["data"]["ca.crt"]);
}
