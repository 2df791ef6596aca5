//! `coracle copy`, and clusters that start `--from` a copy or a dump. Another Coracle is the original.

mod rehearsals;

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt as _;
use std::process::{Command, Output};

use coracle_object::{Value, value};
use coracle_parity::Request;
use tempfile::{TempDir, tempdir};

use crate::process::Up;

const SHOP: &str = "/api/v1/namespaces/shop";
const APPS: &str = "/apis/apps/v1/namespaces/shop";

struct Original {
    folder: TempDir,
    up: Up,
}

/// A cluster that was started from a file.
struct Copy {
    _folder: TempDir,
    up: Up,
}

impl Original {
    fn start() -> Original {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("shop.yaml"), include_str!("copies/shop.yaml")).unwrap();
        let up = Up::start(folder.path(), &["--ephemeral", "--apply=shop.yaml", "--audit-log-path=audit.log"]);
        advance(&up, "10s");
        Original { folder, up }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_coracle"));
        command.args(arguments).current_dir(&self.folder).env("HOME", self.folder.path());
        command.env("KUBECONFIG", &self.up.kubeconfig);
        command
    }

    fn coracle(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    fn copy(&self, flags: &[&str]) -> Copy {
        let output = self.coracle(&[&["copy", "prod.copy"], flags].concat());
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        self.start_from("prod.copy")
    }

    /// As `kubectl get -o json` would write them.
    fn dump(&self, lists: &[String]) {
        let text: String = lists.iter().map(|path| self.up.get(path).to_string()).collect();
        fs::write(self.folder.path().join("dump.json"), text).unwrap();
    }

    fn start_from(&self, file: &str) -> Copy {
        let (folder, from) = (tempdir().unwrap(), format!("--from={}", self.folder.path().join(file).display()));
        Copy { up: Up::start(folder.path(), &["--ephemeral", &from]), _folder: folder }
    }
}

fn advance(up: &Up, duration: &str) {
    up.post("/coracle/v1/clock/advance", &value!({ "duration": duration }));
}

fn patch(up: &Up, path: &str, patch: Value) -> Value {
    let request = Request::new("PATCH", path).json(&patch).header("Content-Type", "application/merge-patch+json");
    up.client.expect(&request).unwrap()
}

fn delete(up: &Up, path: &str) {
    up.client.expect(&Request::new("DELETE", path)).unwrap();
}

fn workloads(up: &Up) -> Vec<Value> {
    let of_apps = ["statefulsets", "daemonsets", "deployments", "replicasets", "controllerrevisions"]
        .map(|it| format!("{APPS}/{it}"));
    let of_core = ["pods", "persistentvolumeclaims", "services", "configmaps"].map(|it| format!("{SHOP}/{it}"));
    let others = ["/apis/batch/v1/jobs", "/api/v1/persistentvolumes"].map(String::from);
    of_apps.iter().chain(&of_core).chain(&others).map(|path| up.get(path)["items"].clone()).collect()
}

#[test]
fn a_copy_is_the_original_at_rest_until_something_changes_it() {
    let original = Original::start();
    let crashing = value!([{ "name": "db", "image": "db:1", "imageID": "", "ready": false, "restartCount": 9, "lastState": {},
        "state": { "waiting": { "reason": "CrashLoopBackOff" } } }]);
    patch(&original.up, "/api/v1/nodes/coracle-1", value!({ "metadata": { "labels": { "disk": "fast" } } }));
    let mut pods = original.up.get(&format!("{SHOP}/pods"));
    let copy = original.copy(&[]);
    advance(&copy.up, "10m");
    assert_eq!(workloads(&copy.up), workloads(&original.up));
    assert_eq!(copy.up.get("/api/v1/nodes/coracle-1").meta().label("disk"), Some("fast"));

    copy.up.post(&format!("{SHOP}/configmaps"), &value!({ "metadata": { "name": "late" } }));
    advance(&copy.up, "1s");
    assert_eq!(copy.up.get(&format!("{SHOP}/pods/unconfigured"))["status"]["phase"], "Running");

    pods["items"].edit_items(|pod| pod["status"].set("containerStatuses", &crashing));
    fs::write(original.folder.path().join("dump.json"), pods.to_string()).unwrap();
    let broken = original.start_from("dump.json");
    patch(&broken.up, &format!("{SHOP}/pods/db-0"), value!({ "metadata": { "labels": { "seen": "yes" } } }));
    advance(&broken.up, "10m");
    assert_eq!(broken.up.get(&format!("{SHOP}/pods/db-0"))["status"]["containerStatuses"], crashing);
}

#[test]
fn what_a_dump_of_pods_lacks_is_not_taken_for_gone() {
    let original = Original::start();
    original.dump(&[format!("{SHOP}/pods")]);
    let (copy, pods) = (original.start_from("dump.json"), format!("{SHOP}/pods"));
    advance(&copy.up, "10m");
    assert_eq!(copy.up.get(&pods)["items"], original.up.get(&pods)["items"]);

    patch(&copy.up, &format!("{pods}/db-0"), value!({ "metadata": { "finalizers": ["example.com/hold"] } }));
    delete(&copy.up, &format!("{pods}/db-1"));
    advance(&copy.up, "10m");
    assert!(!copy.up.get(&format!("{pods}/db-0")).meta().is_terminating());
    assert_eq!(copy.up.client.get(&format!("{pods}/db-1")).unwrap().code, 404);
    let check = original.coracle(&["check", "-A", "--from=dump.json"]);
    let said = String::from_utf8_lossy(&check.stderr);
    assert!(check.status.success() && said.contains("DaemonSet agent") && said.contains("secrets"), "{check:?}");
}

#[test]
fn a_stateful_set_without_its_revisions_grows_and_replaces_nothing() {
    let original = Original::start();
    original.dump(&[format!("{SHOP}/pods"), format!("{APPS}/statefulsets")]);
    let copy = original.start_from("dump.json");
    patch(&copy.up, &format!("{APPS}/statefulsets/db"), value!({ "spec": { "replicas": 3 } }));
    advance(&copy.up, "1m");
    assert_eq!(copy.up.get(&format!("{APPS}/statefulsets/db"))["status"]["readyReplicas"].int(), 3);
    assert_eq!(copy.up.get(&format!("{SHOP}/pods/db-0")), original.up.get(&format!("{SHOP}/pods/db-0")));
}

#[test]
fn a_copy_file_is_private_has_no_secret_values_and_replaces_only_a_copy() {
    let original = Original::start();
    let (file, secret) = (original.folder.path().join("prod.copy"), format!("{SHOP}/secrets/db"));
    assert_eq!(original.copy(&[]).up.get(&secret)["data"], value!({ "PASSWORD": "" }));
    let text = fs::read_to_string(&file).unwrap();
    assert!(!text.contains("hunter2") && !text.contains("aHVudGVy"));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(original.copy(&["--with-secrets", "-n", "shop"]).up.get(&secret), original.up.get(&secret));

    let refused = original.coracle(&["copy", "shop.yaml"]);
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("would be lost"));
}

#[test]
fn a_copy_calls_no_address_in_its_data_and_takes_none_of_the_originals_credentials() {
    let (original, trap) = (Original::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (port, url) =
        (i64::from(trap.local_addr().unwrap().port()), format!("https://{}/", trap.local_addr().unwrap()));
    let token = original.up.post(&format!("{SHOP}/serviceaccounts/default/token"), &value!({ "spec": {} }));
    let bootstrap = value!({
        "metadata": { "name": "bootstrap-token-abcdef" },
        "type": "bootstrap.kubernetes.io/token",
        "stringData": { "token-id": "abcdef", "token-secret": "0123456789abcdef", "usage-bootstrap-authentication": "true" },
    });
    original.up.post("/api/v1/namespaces/kube-system/secrets", &bootstrap);
    assert!(original.coracle(&["copy", "prod.copy", "--with-secrets"]).status.success());

    // These never reach the original, which would call them.
    let outside = value!({ "namespace": "shop", "name": "outside", "port": port });
    let hook = |name: &str, client_config: Value| {
        let rules = value!([{ "operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"] }]);
        value!({ "name": name, "clientConfig": client_config, "rules": rules, "sideEffects": "None", "admissionReviewVersions": ["v1"] })
    };
    let version = |name: &str| {
        let schema = value!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        value!({ "name": name, "served": true, "storage": name == "v1", "schema": schema })
    };
    let traps = value!([
        { "apiVersion": "v1", "kind": "Service", "metadata": { "name": "outside", "namespace": "shop" },
          "spec": { "type": "ExternalName", "externalName": "127.0.0.1", "ports": [{ "port": port }] } },
        { "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": { "name": "policy" },
          "webhooks": [hook("by.url.example.com", value!({ "url": &url })), hook("by.service.example.com", value!({ "service": &outside }))] },
        { "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": { "name": "v1.far.example.com" },
          "spec": { "group": "far.example.com", "version": "v1", "service": &outside, "insecureSkipTLSVerify": true } },
        { "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": { "name": "widgets.example.com" },
          "spec": { "group": "example.com", "scope": "Cluster", "names": { "kind": "Widget", "plural": "widgets" },
                    "versions": [version("v1"), version("v2")],
                    "conversion": { "strategy": "Webhook", "webhook": { "clientConfig": { "url": &url }, "conversionReviewVersions": ["v1"] } } } },
        { "apiVersion": "example.com/v2", "kind": "Widget", "metadata": { "name": "a" } },
    ]);
    let dump = original.folder.path().join("dump");
    fs::create_dir(&dump).unwrap();
    fs::rename(original.folder.path().join("prod.copy"), dump.join("prod.copy")).unwrap();
    fs::write(dump.join("traps.json"), traps.to_string()).unwrap();
    let copy = original.start_from("dump");

    copy.up.post(&format!("{SHOP}/configmaps"), &value!({ "metadata": { "name": "new" } }));
    assert_eq!(copy.up.get("/apis/example.com/v1/widgets/a")["apiVersion"], "example.com/v1");
    for path in [
        "/apis/far.example.com/v1",
        &format!("{SHOP}/services/outside:{port}/proxy/"),
        "/api/v1/nodes/coracle-1/proxy/",
    ] {
        copy.up.client.send_unparsed(&Request::new("GET", path)).unwrap();
    }
    patch(&copy.up, &format!("{SHOP}/services/outside"), value!({ "metadata": { "labels": { "seen": "yes" } } }));
    advance(&copy.up, "1m");
    trap.set_nonblocking(true).unwrap();
    assert!(trap.accept().is_err(), "the copy has dialled an address of the original's");
    let assumed = copy.up.get("/coracle/v1/assumptions");
    let names: Vec<_> = assumed["items"].items().iter().map(|it| it["name"].str()).collect();
    assert_eq!(names, ["v1.far.example.com", "widgets.example.com", "by.service.example.com", "by.url.example.com"]);

    for token in [token["status"]["token"].str(), "abcdef.0123456789abcdef"] {
        assert!(!original.up.user_of(token).is_empty() && copy.up.user_of(token).is_empty());
    }
    let own = copy.up.post(&format!("{SHOP}/serviceaccounts/default/token"), &value!({ "spec": {} }));
    assert_eq!(original.up.user_of(own["status"]["token"].str()), "");
}
