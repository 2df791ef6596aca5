//! Choosing a Kubernetes release, and changing that of a stored cluster.

use std::path::Path;
use std::process::{Command, Output};

use coracle_object::{Value, value};
use tempfile::tempdir;

use crate::harness::Harness;
use crate::process::{Up, refusal};

fn minor(up: &Up) -> String {
    up.get("/version")["minor"].str().to_owned()
}

fn coracle(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_coracle"));
    command.args(arguments).current_dir(folder).env("HOME", folder);
    command
}

fn texts(output: Output) -> (String, String) {
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// What a rollout would change.
fn workloads_and_pods(up: &Up) -> Vec<(String, i64)> {
    up.post("/coracle/v1/settle", &value!({ "quietTime": "20ms" }));
    let of_apps = ["deployments", "replicasets", "statefulsets", "daemonsets", "controllerrevisions"];
    let lists = of_apps.map(|plural| up.get(&format!("/apis/apps/v1/{plural}")));
    let pods = up.get("/api/v1/pods");
    let owners =
        lists.iter().flat_map(|list| list["items"].items()).map(|it| (it.meta().uid(), it.meta().generation()));
    let pods = pods["items"].items().iter().map(|pod| (pod.meta().uid(), 0));
    owners.chain(pods).map(|(uid, generation)| (uid.to_owned(), generation)).collect()
}

#[test]
fn an_upgrade_through_every_release_rolls_nothing_and_cannot_be_undone() {
    let folder = tempdir().unwrap();
    let start = |version: &str| Up::start(folder.path(), &["--data-dir=data", "--kubernetes-version", version]);
    let up = start("v1.32.9");
    for plural in ["deployments", "statefulsets", "daemonsets"] {
        let labels = value!({ "app": plural });
        let container = value!({ "name": "main", "image": "web:1", "resources": { "requests": { "cpu": "10m" } } });
        let template = value!({ "metadata": { "labels": &labels }, "spec": { "containers": [container] } });
        let spec = value!({ "selector": { "matchLabels": labels }, "template": template });
        let workload = value!({ "metadata": { "name": "web" }, "spec": spec });
        up.post(&format!("/apis/apps/v1/namespaces/default/{plural}"), &workload);
    }
    let before = workloads_and_pods(&up);
    assert_eq!(before.len(), 6 + 5);
    up.save_snapshot("saved");
    drop(up);
    for later in 33..=38 {
        let up = start(&format!("1.{later}.x"));
        assert_eq!((minor(&up), workloads_and_pods(&up)), (later.to_string(), before.clone()));
    }
    assert_eq!(minor(&Up::start(folder.path(), &["--data-dir=data"])), "38");
    assert_eq!(minor(&Up::start(folder.path(), &["--ephemeral", "--from=saved"])), "32");
    let said = refusal(folder.path(), &["--data-dir=data", "--port=0", "--kubernetes-version=1.37"]);
    assert!(said.contains("is Kubernetes 1.38, and cannot go back to 1.37"), "{said}");
}

#[test]
fn an_api_that_is_no_longer_served_loses_its_api_service() {
    let folder = tempdir().unwrap();
    let path = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.resource.k8s.io";
    for (setting, code) in [("--runtime-config=resource.k8s.io/v1beta1=true", 200), ("--runtime-config=", 404)] {
        assert_eq!(Up::start(folder.path(), &["--data-dir=data", setting]).client.get(path).unwrap().code, code);
    }
}

#[test]
fn a_gate_that_cannot_be_honoured_is_an_error_that_names_it() {
    let folder = tempdir().unwrap();
    for (gates, cause) in [
        ("NoSuchGate=true", "unrecognized feature gate: NoSuchGate"),
        ("CBORServingAndStorage=true", "Coracle lacks CBORServingAndStorage=true"),
        ("JobSuccessPolicy=false", "locked to true"),
        ("ConstrainedImpersonation=true", "is not in Kubernetes 1.34"),
    ] {
        let said = refusal(folder.path(), &["--ephemeral", "--port=0", "--feature-gates", gates]);
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn run_goes_through_every_release_and_ends_with_a_table() {
    let folder = tempdir().unwrap();
    let script = r#"echo "$CORACLE_KUBERNETES_VERSION"; [ "$CORACLE_KUBERNETES_VERSION" != 1.36 ] || exit 3"#;
    let mut run = coracle(folder.path(), &["run", "--nodes=0", "--", "sh", "-c", script]);
    let output = run.env("CORACLE_KUBERNETES_VERSION", "1.32,v1.36.2,1.38").output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    let (printed, said) = texts(output);
    assert_eq!(printed, "1.32\n1.36\n1.38\n");
    let rows: Vec<_> = said.lines().rev().take(3).map(|row| Vec::from_iter(row.split_whitespace().take(2))).collect();
    assert_eq!(rows, [["1.38", "passed"], ["1.36", "failed"], ["1.32", "passed"]]);
}

#[test]
fn the_stand_in_for_kube_apiserver_takes_its_release_from_the_variable() {
    let harness = Harness::new();
    let _etcd = harness.etcd("data");
    let (_server, admin) = harness.start(harness.api_server().env("CORACLE_KUBERNETES_VERSION", "1.37"));
    assert_eq!(admin.get("/version").unwrap().body["minor"], Value::from("37"));
}

#[test]
fn the_version_says_how_each_release_is_checked() {
    let (printed, _) = texts(coracle(Path::new("/"), &["--version"]).output().unwrap());
    assert!(printed.contains("Kubernetes 1.34: checked against a real server (the default)"), "{printed}");
    assert!(printed.contains("Kubernetes 1.35: checked against published data only"), "{printed}");
}
