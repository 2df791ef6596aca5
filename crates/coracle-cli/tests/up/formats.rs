//! What earlier releases wrote. The files in `../formats` are never made again.
//!
//! Nothing here may depend on the date: their Events expire, and so does their certificate authority.

use std::fs::{self, File};
use std::io::Read as _;
use std::path::{Path, PathBuf};

use coracle_object::text::from_base64;
use coracle_object::{Value, json, value};
use coracle_parity::{Client, Request};
use flate2::read::GzDecoder;
use tempfile::tempdir;

use crate::process::Up;

fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(name)
}

fn unpacked(sample: &str, name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    GzDecoder::new(File::open(kept(&format!("{sample}/{name}.gz"))).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

fn unpack(sample: &str, name: &str, folder: &Path) {
    fs::write(folder.join(name), unpacked(sample, name)).unwrap();
}

fn copy_keys(sample: &str, folder: &Path) {
    fs::create_dir(folder.join("pki")).unwrap();
    for key in ["pki/ca.crt", "pki/ca.key", "pki/sa.key"] {
        fs::copy(kept(&format!("{sample}/{key}")), folder.join(key)).unwrap();
    }
}

/// Without controllers, and with a key for each encryption provider.
fn start_with_keys(folder: &Path, flags: &[&str]) -> Up {
    let keys = format!("--encryption-provider-config={}", kept("1/encryption.yaml").display());
    Up::start(folder, &[flags, &[&keys, "--controllers=none"]].concat())
}

fn assert_is_the_kept_cluster(up: &Up) {
    assert_eq!(up.get("/api/v1/namespaces/default/secrets/password").at("data.text"), "aHVudGVyMg==");
    assert_eq!(up.get("/api/v1/namespaces/default/configmaps/greeting").at("data.text"), "héllo <world>\n");
    assert_eq!(up.get("/api/v1/namespaces/default/pods")["items"].items().len(), 3);
    assert_eq!(up.get("/api/v1/nodes")["items"].items().len(), 1);
    assert_eq!(up.get("/version")["minor"], "34");

    let path = "/apis/example.com/v1/namespaces/default/widgets/small";
    let widget = up.get(path);
    assert_eq!(
        (widget.meta().uid(), widget.meta().resource_version()),
        ("d6525e44-39bd-4932-a090-82b37e0333af", "200")
    );
    let resize = |size: i64| up.client.send(&Request::new("PATCH", path).json(&value!({ "size": size }))).unwrap();
    assert_eq!(resize(10).code, 422);
    assert!(resize(4).body.meta().resource_version().parse::<u64>().unwrap() > 240);

    let token = from_base64(up.get("/api/v1/namespaces/default/secrets/token").at("data.token").str()).unwrap();
    assert_eq!(up.user_of(str::from_utf8(&token).unwrap()), "system:serviceaccount:default:default");
    let authority = coracle_object::text::to_base64(fs::read(kept("1/pki/ca.crt")).unwrap());
    assert!(fs::read_to_string(&up.kubeconfig).unwrap().contains(&authority));
}

/// It is the cluster of the snapshot in compressed rows, followed by an update, and a create and its removal.
#[test]
fn a_data_folder_of_format_3_opens() {
    let folder = tempdir().unwrap();
    unpack("3", "objects.redb", folder.path());
    copy_keys("1", folder.path());
    let up = Up::start(folder.path(), &["--data-dir=.", "--controllers=none"]);
    assert_is_the_kept_cluster(&up);
    assert_eq!(up.get("/api/v1/namespaces/default/configmaps/later").at("data.format"), "3");
    for gone in ["default/configmaps/brief", "kube-public/configmaps/kube-root-ca.crt"] {
        assert_eq!(up.client.get(&format!("/api/v1/namespaces/{gone}")).unwrap().code, 404);
    }
}

/// It is that of format 3, upgraded. Its server was killed with a removal and a create in the log alone.
#[test]
fn a_data_folder_of_format_4_opens_with_its_log() {
    let folder = tempdir().unwrap();
    ["objects.redb", "objects.wal"].into_iter().for_each(|name| unpack("4", name, folder.path()));
    copy_keys("1", folder.path());
    let up = Up::start(folder.path(), &["--data-dir=.", "--controllers=none"]);
    assert_is_the_kept_cluster(&up);
    assert_eq!(up.get("/api/v1/namespaces/default/configmaps/logged").at("data.format"), "4");
    assert_eq!(up.client.get("/api/v1/namespaces/default/configmaps/later").unwrap().code, 404);
}

#[test]
fn a_snapshot_of_format_1_opens_with_each_of_its_encryption_providers() {
    let folder = tempdir().unwrap();
    unpack("1", "snapshot", folder.path());
    assert_is_the_kept_cluster(&start_with_keys(folder.path(), &["--ephemeral", "--from=snapshot"]));
}

/// `served.json` has each object by its URL, as that release served it. It leaves out the Events, and the objects
/// that hold the server's own address.
fn assert_serves_what_d4e0ef9_did(up: &Up, ignored: &[&str]) {
    let served = json::from_slice(&unpacked("d4e0ef9", "served.json")).unwrap();
    assert!(served.map().len() > 200);
    let compared = |mut object: Value| {
        ignored.iter().for_each(|path| object.set_at(path, Value::Null));
        object
    };
    for (url, object) in served.map().iter() {
        assert_eq!(compared(up.get(url)), compared(object.clone()), "{url}");
    }
    up.post("/api/v1/namespaces/shop/configmaps", &value!({ "metadata": { "name": "afterwards" } }));
}

/// Its server was killed.
#[test]
fn a_data_folder_of_d4e0ef9_opens_whole_and_again() {
    let folder = tempdir().unwrap();
    unpack("d4e0ef9", "objects.redb", folder.path());
    copy_keys("d4e0ef9", folder.path());
    assert_serves_what_d4e0ef9_did(&start_with_keys(folder.path(), &["--data-dir=."]), &[]);
    let again = start_with_keys(folder.path(), &["--data-dir=."]);
    again.client.expect(&Request::new("DELETE", "/api/v1/namespaces/shop/configmaps/afterwards")).unwrap();
    assert_serves_what_d4e0ef9_did(&again, &[]);
}

#[test]
fn a_snapshot_of_d4e0ef9_opens_whole() {
    let folder = tempdir().unwrap();
    unpack("d4e0ef9", "snapshot", folder.path());
    assert_serves_what_d4e0ef9_did(&start_with_keys(folder.path(), &["--ephemeral", "--from=snapshot"]), &[]);
}

/// `etcd.json` has the prefix's keys and values, oldest first. This etcd gives them revisions of its own.
#[test]
#[ignore = "needs etcd"]
fn an_etcd_prefix_of_d4e0ef9_opens_whole() {
    let url = std::env::var("CORACLE_ETCD").expect("CORACLE_ETCD is the URL of an etcd");
    let authority = kept("1/pki/ca.crt").display().to_string();
    let gateway = value!({
        "current-context": "etcd",
        "contexts": [{ "name": "etcd", "context": { "cluster": "etcd", "user": "etcd" } }],
        "clusters": [{ "name": "etcd", "cluster": { "server": &url, "certificate-authority": authority } }],
        "users": [{ "name": "etcd", "user": {} }],
    });
    let gateway = Client::from_kubeconfig(&gateway.to_string()).unwrap();
    for pair in json::from_slice(&unpacked("d4e0ef9", "etcd.json")).unwrap().items() {
        gateway.expect(&Request::new("POST", "/v3/kv/put").json(pair)).unwrap();
    }
    let folder = tempdir().unwrap();
    copy_keys("d4e0ef9", folder.path());
    let up = start_with_keys(folder.path(), &["--etcd", &url, "--pki-dir=pki"]);
    assert_serves_what_d4e0ef9_did(&up, &["metadata.resourceVersion"]);
}
