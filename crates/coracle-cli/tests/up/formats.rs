//! What earlier releases wrote. The files in `../formats` are never made again.
//!
//! Nothing here may depend on the date: their Events expire, and so does their certificate authority.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use coracle_object::text::from_base64;
use coracle_object::value;
use coracle_parity::Request;
use flate2::read::GzDecoder;
use tempfile::tempdir;

use crate::process::Up;

fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(name)
}

fn unpack(format: u32, name: &str, folder: &Path) {
    let mut packed = GzDecoder::new(File::open(kept(&format!("{format}/{name}.gz"))).unwrap());
    std::io::copy(&mut packed, &mut File::create(folder.join(name)).unwrap()).unwrap();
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

fn open_data_folder(format: u32, folder: &Path) -> Up {
    unpack(format, "objects.redb", folder);
    fs::create_dir(folder.join("pki")).unwrap();
    for key in ["pki/ca.crt", "pki/ca.key", "pki/sa.key"] {
        fs::copy(kept(&format!("1/{key}")), folder.join(key)).unwrap();
    }
    Up::start(folder, &["--data-dir=.", "--controllers=none"])
}

/// It is the cluster of the snapshot in compressed rows, followed by an update, and a create and its removal.
#[test]
fn a_data_folder_of_format_3_opens() {
    let folder = tempdir().unwrap();
    let up = open_data_folder(3, folder.path());
    assert_is_the_kept_cluster(&up);
    assert_eq!(up.get("/api/v1/namespaces/default/configmaps/later").at("data.format"), "3");
    for gone in ["default/configmaps/brief", "kube-public/configmaps/kube-root-ca.crt"] {
        assert_eq!(up.client.get(&format!("/api/v1/namespaces/{gone}")).unwrap().code, 404);
    }
}

#[test]
fn a_snapshot_of_format_1_opens_with_each_of_its_encryption_providers() {
    let folder = tempdir().unwrap();
    unpack(1, "snapshot", folder.path());
    let keys = format!("--encryption-provider-config={}", kept("1/encryption.yaml").display());
    let flags = ["--ephemeral", "--from=snapshot", &keys, "--controllers=none"];
    assert_is_the_kept_cluster(&Up::start(folder.path(), &flags));
}
