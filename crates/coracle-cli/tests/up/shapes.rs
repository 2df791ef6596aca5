//! What a stored cluster remembers of its flags.

use std::fs;

use coracle_object::{Value, value};
use coracle_parity::Request;
use tempfile::tempdir;

use crate::process::{Up, refusal};

fn nodes(up: &Up) -> Vec<String> {
    up.post("/coracle/v1/settle", &value!({ "quietTime": "20ms" }));
    up.get("/api/v1/nodes")["items"].items().iter().map(|node| node.meta().name().to_owned()).collect()
}

fn serves(up: &Up, path: &str) -> bool {
    up.client.get(path).unwrap().is_success()
}

#[test]
fn nodes_stay_as_they_were_until_a_flag_changes_them() {
    let folder = tempdir().unwrap();
    let start = |flags: &[&str]| Up::start(folder.path(), &[&["--data-dir=data"], flags].concat());
    drop(start(&["--nodes=0"]));
    let up = start(&[]);
    assert!(nodes(&up).is_empty() && !serves(&up, "/apis/storage.k8s.io/v1/storageclasses/standard"));
    drop(up);

    fs::write(folder.path().join("nodes.yaml"), "groups: [{name: gpu, count: 2}]").unwrap();
    drop(start(&["--nodes-file=nodes.yaml"]));
    fs::remove_file(folder.path().join("nodes.yaml")).unwrap();
    assert_eq!(nodes(&start(&[])), ["gpu-1", "gpu-2"]);
    assert_eq!(nodes(&start(&["--nodes=1"])), ["coracle-1"]);
    assert_eq!(nodes(&start(&[])), ["coracle-1"]);
}

#[test]
fn a_restart_a_fork_and_a_restore_keep_the_controllers_ranges_and_apis() {
    let folder = tempdir().unwrap();
    let shape = [
        "--data-dir=data",
        "--nodes=0",
        "--controllers=node-lifecycle",
        "--cluster-cidr=10.50.0.0/16",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--service-node-port-range=8000-8000",
        "--legacy-apis",
        "--runtime-config=batch/v1=false",
    ];
    Up::start(folder.path(), &shape).save_snapshot("saved");
    for flags in [&["--data-dir=data"][..], &["--ephemeral", "--from=saved"], &["--data-dir=new", "--from=saved"]] {
        let up = Up::start(folder.path(), flags);
        up.post("/api/v1/nodes", &value!({ "metadata": { "name": "real" } }));
        assert_eq!(nodes(&up), ["real"]);
        assert_eq!(up.get("/api/v1/nodes/real").at("spec.podCIDR"), "10.50.0.0/24");
        assert!(!serves(&up, "/api/v1/namespaces/default/serviceaccounts/default"));
        assert!(serves(&up, "/apis/apps/v1beta2") && !serves(&up, "/apis/batch/v1"));
        let spec = value!({ "type": "NodePort", "ports": [{ "port": 80 }] });
        let service = value!({ "metadata": { "name": "web" }, "spec": spec });
        let spec = &up.post("/api/v1/namespaces/default/services", &service)["spec"];
        assert!(spec["clusterIP"].str().starts_with("10.0.0.") && spec["ports"][0]["nodePort"].int() == 8000, "{spec}");
    }
    let up = Up::start(folder.path(), &["--data-dir=data", "--legacy-apis=false", "--runtime-config="]);
    assert!(!serves(&up, "/apis/apps/v1beta2") && serves(&up, "/apis/batch/v1"));
    drop(up);

    for place in [&["--data-dir=data"][..], &["--data-dir=refused", "--from=saved"]] {
        let said = refusal(folder.path(), &[place, &["--port=0", "--service-cluster-ip-range=10.1.0.0/24"]].concat());
        assert!(said.contains("10.0.0.0/24, which cannot change"), "{said}");
    }
    assert!(!folder.path().join("refused").exists());
}

#[test]
fn a_cluster_that_has_nothing_to_encrypt_yet_does_not_go_on_without_its_keys() {
    let folder = tempdir().unwrap();
    let start_with = |providers: Value| {
        let resources = value!([{ "resources": ["secrets"], "providers": providers }]);
        let file = value!({
            "apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources,
        });
        fs::write(folder.path().join("keys"), file.to_string()).unwrap();
        Up::start(folder.path(), &["--data-dir=data", "--encryption-provider-config=keys"]);
    };
    start_with(value!([{ "aesgcm": { "keys": [{ "name": "a", "secret": "MDEyMzQ1Njc4OWFiY2RlZg==" }] } }]));
    assert!(refusal(folder.path(), &["--data-dir=data", "--port=0"]).contains("would go on in plain text"));
    start_with(value!([{ "identity": {} }]));
    assert_eq!(Up::start(folder.path(), &["--data-dir=data"]).get("/readyz"), "ok");
}

#[test]
fn a_clock_that_was_advanced_stays_ahead_in_a_data_folder() {
    let folder = tempdir().unwrap();
    let create = |up: &Up| {
        let map = value!({ "metadata": { "generateName": "at-" } });
        up.post("/api/v1/namespaces/default/configmaps", &map).meta().created()
    };
    let up = Up::start(folder.path(), &["--ephemeral", "--nodes=0"]);
    up.client.expect(&Request::new("POST", "/coracle/v1/clock/advance").json(&value!({ "duration": "30d" }))).unwrap();
    let advanced = create(&up);
    up.save_snapshot("saved");
    drop(up);
    assert!(create(&Up::start(folder.path(), &["--data-dir=data", "--from=saved"])) >= advanced);
    assert!(create(&Up::start(folder.path(), &["--data-dir=data"])) >= advanced);
}
