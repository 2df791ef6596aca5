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
    assert_eq!(second.user_of(token.at("status.token").str()), "system:serviceaccount:default:default");
}

#[test]
fn a_rollout_and_a_cascade_that_were_cut_off_finish_after_a_restart() {
    const WEB: &str = "/apis/apps/v1/namespaces/default/deployments/web";
    let (folder, web) = (tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/web.yaml"));
    let start = |flags: &[&str]| Up::start(folder.path(), &[&["--data-dir=data"], flags].concat());
    let wait_for_images = |up: &Up, expected: &[&str]| {
        let has_them = || {
            let pods = up.get("/api/v1/pods");
            let mut images: Vec<_> =
                pods["items"].items().iter().map(|pod| pod["spec"]["containers"][0]["image"].str()).collect();
            images.sort_unstable();
            Ok(images == expected)
        };
        assert!(wait_until(PATIENCE, has_them).unwrap(), "{expected:?}");
    };
    wait_for_images(&start(&["--apply", web]), &["nginx:1.27"; 3]);

    // Without the scheduler the rollout gets no further than its first new Pod.
    let up = start(&["--controllers=all,-scheduler"]);
    let patch = value!({ "spec": { "template": { "spec": { "containers": [{ "name": "web", "image": "new" }] } } } });
    up.client.expect(&Request::new("PATCH", WEB).json(&patch)).unwrap();
    wait_for_images(&up, &["new", "nginx:1.27", "nginx:1.27", "nginx:1.27"]);
    drop(up);
    let up = start(&["--controllers=all"]);
    wait_for_images(&up, &["new"; 3]);

    // A finalizer stops the cascade at its last Pod, and goes while no collector runs.
    let pod = format!("/api/v1/namespaces/default/pods/{}", up.get("/api/v1/pods")["items"][0].meta().name());
    let hold = |finalizers| Request::new("PATCH", &pod).json(&value!({ "metadata": { "finalizers": finalizers } }));
    up.client.expect(&hold(vec!["example.com/hold"])).unwrap();
    up.client.expect(&Request::new("DELETE", format!("{WEB}?propagationPolicy=Foreground"))).unwrap();
    wait_for_images(&up, &["new"]);
    drop(up);
    let up = start(&["--controllers=none"]);
    up.client.expect(&hold(Vec::new())).unwrap();
    assert!(up.get(WEB).meta().is_terminating());
    drop(up);
    let up = start(&["--controllers=all"]);
    assert!(wait_until(PATIENCE, || Ok(up.client.get(WEB)?.code == 404)).unwrap());
    assert!(up.get("/apis/apps/v1/replicasets")["items"].items().is_empty());
    wait_for_images(&up, &[]);
}
