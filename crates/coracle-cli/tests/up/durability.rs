//! What survives `kill -9`.

use std::collections::BTreeMap;
use std::sync::Mutex;

use coracle_object::value;
use coracle_parity::{Request, wait_until};
use tempfile::tempdir;

use crate::process::{PATIENCE, Up};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

#[test]
fn every_acknowledged_write_is_there_after_a_kill_and_no_revision_is_reused() {
    let (folder, acknowledged) = (tempdir().unwrap(), Mutex::new(BTreeMap::new()));
    let count = || acknowledged.lock().unwrap().len();
    for round in 1..=4 {
        let mut up = Up::start(folder.path(), &["--data-dir=data"]);
        let stored = up.get(MAPS);
        let stored: BTreeMap<_, _> =
            stored["items"].items().iter().map(|item| (item.meta().resource_version(), item.meta().name())).collect();
        for (version, name) in acknowledged.lock().unwrap().iter() {
            assert_eq!(stored.get(String::as_str(version)), Some(&String::as_str(name)));
        }
        let write = || {
            let request = Request::new("POST", MAPS).json(&value!({ "metadata": { "generateName": "kept-" } }));
            for created in std::iter::from_fn(|| up.client.expect(&request).ok()).take(5000) {
                let earlier = acknowledged
                    .lock()
                    .unwrap()
                    .insert(created.meta().resource_version().to_owned(), created.meta().name().to_owned());
                assert_eq!(earlier, None);
            }
        };
        let goal = count() + 40 * round;
        std::thread::scope(|scope| {
            (0..4).for_each(|_| drop(scope.spawn(write)));
            let reached = wait_until(PATIENCE, || Ok(count() >= goal)).unwrap();
            up.child.kill().unwrap();
            assert!(reached);
        });
    }
}

#[test]
fn old_credentials_and_running_pods_survive_a_restart() {
    let folder = tempdir().unwrap();
    let web = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/web.yaml");
    let first = Up::start(folder.path(), &["--data-dir=data", "--apply", web]);
    let is_available = |up: &Up| {
        let deployment = up.get("/apis/apps/v1/namespaces/default/deployments/web");
        Ok(deployment.at("status.availableReplicas") == deployment.at("spec.replicas"))
    };
    assert!(wait_until(PATIENCE, || is_available(&first)).unwrap());
    let pods = first.get("/api/v1/pods")["items"].clone();
    let token = first.post("/api/v1/namespaces/default/serviceaccounts/default/token", &value!({}));
    let authority = std::fs::read(folder.path().join("data/pki/ca.crt")).unwrap();
    drop(first);

    let second = Up::start(folder.path(), &["--data-dir=data"]);
    assert_eq!(second.get("/api/v1/pods")["items"], pods);
    assert_eq!(std::fs::read(folder.path().join("data/pki/ca.crt")).unwrap(), authority);
    let review = second.post(
        "/apis/authentication.k8s.io/v1/tokenreviews",
        &value!({ "spec": { "token": token.at("status.token") } }),
    );
    assert_eq!(review.at("status.user.username"), "system:serviceaccount:default:default");
}
