//! Which missing Secrets and ConfigMaps are taken as made.

use coracle::Cluster;

use crate::rig::Rig;

const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";

/// Whether a new Pod that mounts this Secret runs.
fn runs_with(rig: &Rig, secret: &str) -> bool {
    rig.apply(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {secret}}}, spec: {{
            containers: [{{name: main, image: web, volumeMounts: [{{name: v, mountPath: /v}}]}}],
            volumes: [{{name: v, secret: {{secretName: {secret}}}}}]}}}}"
    ));
    rig.phase(secret) == "Running"
}

/// `scope` is `Cluster` or empty.
fn grant(rig: &Rig, scope: &str, rules: &str) {
    let header = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: maker}";
    rig.apply(&format!(
        "{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: maker}}}}\n---
{{{header}, kind: {scope}Role, rules: {rules}}}\n---
{{{header}, kind: {scope}RoleBinding, roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: {scope}Role, name: maker}},
  subjects: [{{kind: ServiceAccount, name: maker, namespace: default}}]}}"
    ));
}

fn run_job(rig: &Rig, arguments: &str) {
    rig.apply(&format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: setup}}, spec: {{template: {{spec: {{
            serviceAccountName: maker, restartPolicy: Never, containers: [{{name: main, image: setup, args: {arguments}}}]}}}}}}}}"
    ));
}

fn run_operator(rig: &Rig, arguments: &str) {
    rig.apply(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: operator}}, spec: {{
            serviceAccountName: maker, containers: [{{name: main, image: operator, args: {arguments}}}]}}}}"
    ));
}

const CREATE: &str = r#"{apiGroups: [""], resources: [secrets], verbs: [create]}"#;

#[test]
fn what_a_job_names_stays_made_after_the_job_and_its_rights_have_gone_and_in_a_fork() {
    let rig = Rig::of(Cluster::builder());
    grant(&rig, "", &format!("[{CREATE}]"));
    run_job(&rig, "[--secret-name=webhook-cert]");
    rig.delete(&format!("{JOBS}/setup"));
    rig.delete("/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings/maker");

    let fork = Rig::of(Cluster::builder().restore(&rig.runtime.block_on(rig.cluster.snapshot()).unwrap()));
    for rig in [rig, fork] {
        assert_eq!(["webhook-cert", "webhook-crt", "other"].map(|name| runs_with(&rig, name)), [true, false, false]);
        assert_eq!(rig.assumptions(), ["Secret webhook-cert"]);
        assert!(rig.cluster.assumptions()[0].message.contains("Job setup in default"));
    }
}

#[test]
fn a_name_in_a_role_counts_and_no_other() {
    let rig = Rig::of(Cluster::builder());
    grant(
        &rig,
        "",
        &format!(r#"[{CREATE}, {{apiGroups: [""], resources: [secrets], resourceNames: [redis], verbs: [get]}}]"#),
    );
    run_job(&rig, "[]");
    assert_eq!(["redis", "password"].map(|name| runs_with(&rig, name)), [true, false]);
}

#[test]
fn a_job_that_names_nothing_makes_anything_in_its_namespace_but_a_typo() {
    let rig = Rig::of(Cluster::builder());
    grant(&rig, "", &format!("[{CREATE}]"));
    rig.apply("{apiVersion: v1, kind: Secret, metadata: {name: database}}");
    run_job(&rig, "[certgen]");
    assert_eq!(["gateway", "databse"].map(|name| runs_with(&rig, name)), [true, false]);
}

#[test]
fn naming_a_secret_needs_the_right_to_make_it_and_a_waiting_pod_starts_once_both_hold() {
    let rig = Rig::of(Cluster::builder());
    grant(&rig, "", r#"[{apiGroups: [""], resources: [secrets], verbs: [get]}]"#);
    run_operator(&rig, "[--cert=serving]");
    assert!(!runs_with(&rig, "serving"));

    grant(&rig, "", &format!("[{CREATE}]"));
    assert_eq!(rig.phase("serving"), "Running");
}

#[test]
fn an_operator_that_may_write_every_secret_makes_only_those_that_its_objects_name() {
    let rig = Rig::of(Cluster::builder());
    rig.apply(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: certificates.example.com},
          spec: {group: example.com, scope: Namespaced, names: {plural: certificates, kind: Certificate}, versions: [
            {name: v1, served: true, storage: true,
             schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}",
    );
    grant(
        &rig,
        "Cluster",
        &format!("[{CREATE}, {{apiGroups: [example.com], resources: [certificates], verbs: [watch]}}]"),
    );
    assert!(!runs_with(&rig, "web-tls"));
    rig.apply("{apiVersion: example.com/v1, kind: Certificate, metadata: {name: web}, spec: {secretName: web-tls}}");
    assert_eq!(rig.phase("web-tls"), "Pending", "no operator runs yet");

    run_operator(&rig, "[]");
    assert_eq!(rig.phase("web-tls"), "Running");
    assert_eq!(["web", "web-tsl", "web-certs", "nope"].map(|name| runs_with(&rig, name)), [false; 4]);

    let maker =
        |name: &str| rig.get(&format!("/coracle/v1/assumptions/maker?resource=secrets&namespace=default&name={name}"));
    assert!(maker("web-tls").body["maker"].str().ends_with("for Certificate web"));
    assert!(maker("nope").body["maker"].is_null());
}

#[test]
fn nothing_is_taken_as_made_when_nothing_is_assumed() {
    let rig = Rig::of(Cluster::builder().assume_nothing(true));
    grant(&rig, "", &format!("[{CREATE}]"));
    run_operator(&rig, "[--cert=serving]");
    assert!(!runs_with(&rig, "serving"));
    assert_eq!(rig.assumptions(), [""; 0]);
}
