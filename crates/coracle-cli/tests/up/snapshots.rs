//! `coracle snapshot save` and `coracle up --from`.

use std::fs;
use std::os::unix::fs::PermissionsExt as _;

use coracle_object::{Value, value};
use coracle_parity::{Client, Request};
use tempfile::tempdir;

use crate::process::{Up, files_in, refusal};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

fn create(up: &Up, name: &str) -> Value {
    up.post(MAPS, &value!({ "metadata": { "name": name } }))
}

#[test]
fn a_restored_cluster_honours_old_credentials_and_makes_old_readers_list_again() {
    let folder = tempdir().unwrap();
    let mut up = Up::start(folder.path(), &["--ephemeral"]);
    let saved = create(&up, "saved");
    let token = up.post("/api/v1/namespaces/default/serviceaccounts/default/token", &value!({}));
    let (kubeconfig, url) = (fs::read_to_string(&up.kubeconfig).unwrap(), up.url());
    up.save_snapshot("backup");
    assert_eq!(folder.path().join("backup").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    // The second restore follows one that has gone on from the same snapshot.
    for place in ["--ephemeral", "--data-dir=data"] {
        let later = create(&up, "later");
        let page = up.get(&format!("{MAPS}?limit=1"));
        drop(up);
        up = Up::start(folder.path(), &[place, "--from=backup"]);
        let old = Client::from_kubeconfig(&kubeconfig.replace(&url, &up.url())).unwrap();
        assert_eq!(old.get(&format!("{MAPS}/saved")).unwrap().body, saved);
        assert_eq!(old.get(&format!("{MAPS}/later")).unwrap().code, 404);
        assert_eq!(up.user_of(token.at("status.token").str()), "system:serviceaccount:default:default");
        assert_eq!(old.get(&format!("{MAPS}?continue={}", page.at("metadata.continue").str())).unwrap().code, 410);
        for seen in [&saved, &later] {
            let path = format!("{MAPS}?watch=1&timeoutSeconds=30&resourceVersion={}", seen.meta().resource_version());
            assert_eq!(old.watch(&Request::new("GET", path), 1).unwrap().body[0].at("object.code").int(), 410);
        }
    }
    drop(up);
    assert_eq!(Up::start(folder.path(), &["--data-dir=data"]).get(&format!("{MAPS}/saved")), saved);
}

#[test]
fn a_restore_replaces_nothing_but_a_restore_that_was_cut_off() {
    let (folder, restore) = (tempdir().unwrap(), ["--port=0", "--data-dir=data", "--from=backup"]);
    let up = Up::start(folder.path(), &["--data-dir=data"]);
    let saved = create(&up, "saved");
    up.save_snapshot("backup");
    drop(up);
    let before = files_in(folder.path());
    assert!(refusal(folder.path(), &restore).contains("already holds a cluster"));
    assert!(files_in(folder.path()) == before);

    // A folder in the place of the new database stops the restore on its way.
    fs::remove_dir_all(folder.path().join("data")).unwrap();
    fs::create_dir_all(folder.path().join("data/objects.new")).unwrap();
    refusal(folder.path(), &restore);
    fs::remove_dir(folder.path().join("data/objects.new")).unwrap();
    assert!(refusal(folder.path(), &restore[..2]).contains("a restore into it was cut off"));
    assert_eq!(Up::start(folder.path(), &restore[1..]).get(&format!("{MAPS}/saved")), saved);
}

#[test]
fn a_bad_snapshot_is_refused_with_its_cause_before_anything_is_written() {
    let folder = tempdir().unwrap();
    Up::start(folder.path(), &["--ephemeral"]).save_snapshot("backup");
    let whole = fs::read(folder.path().join("backup")).unwrap();
    let with = |place: usize, byte: u8| [&whole[..place], &[byte], &whole[place + 1..]].concat();
    let cases = [
        (Vec::new(), "it is empty"),
        (b"kind: Pod".to_vec(), "not a Coracle snapshot"),
        (whole[..30].to_vec(), "it is truncated"),
        (whole[..whole.len() - 7].to_vec(), "its last 7 bytes are missing"),
        ([&whole[..], b"\n"].concat(), "its length is not"),
        (with(5000, whole[5000] ^ 1), "its checksum does not match"),
        (with("coracle snapshot format ".len(), b'2'), "it has format 2, from a newer release"),
    ];
    for (bytes, cause) in cases {
        fs::write(folder.path().join("bad"), bytes).unwrap();
        let said = refusal(folder.path(), &["--port=0", "--data-dir=data", "--from=bad"]);
        assert!(said.contains(cause), "{said}");
        assert!(!folder.path().join("data").exists());
    }
}

#[test]
fn a_role_that_may_read_every_url_gets_no_snapshot() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("tokens"), "reader,reader,1\nbackup,backup,2\n").unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--token-auth-file=tokens"]);
    for (user, verb, url) in [("reader", "get", "*"), ("backup", "post", "/coracle/v1/snapshot")] {
        let (named, group) = (value!({ "name": user }), "rbac.authorization.k8s.io");
        let rules = value!([{ "verbs": [verb], "nonResourceURLs": [url] }]);
        up.post(&format!("/apis/{group}/v1/clusterroles"), &value!({ "metadata": &named, "rules": rules }));
        let binding = value!({
            "metadata": named,
            "roleRef": { "apiGroup": group, "kind": "ClusterRole", "name": user },
            "subjects": [{ "kind": "User", "name": user }],
        });
        up.post(&format!("/apis/{group}/v1/clusterrolebindings"), &binding);
    }
    let code = |user: &str, method: &str| {
        let request = Request { anonymous: true, ..Request::new(method, "/coracle/v1/snapshot") };
        up.client.send_unparsed(&request.header("Authorization", &format!("Bearer {user}"))).unwrap().0
    };
    assert_eq!([code("reader", "GET"), code("reader", "POST"), code("backup", "POST")], [403, 403, 200]);
}

#[test]
fn saving_replaces_a_snapshot_or_an_empty_file_and_nothing_else() {
    let folder = tempdir().unwrap();
    let (up, file) = (Up::start(folder.path(), &["--ephemeral", "--nodes=0"]), folder.path().join("backup"));
    fs::write(&file, "").unwrap();
    up.save_snapshot("backup");
    up.save_snapshot("backup");
    fs::write(&file, "precious").unwrap();
    let mut save = std::process::Command::new(env!("CARGO_BIN_EXE_coracle"));
    let output = save.args(["snapshot", "save"]).arg(&file).env("KUBECONFIG", &up.kubeconfig).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("would be lost"));
    assert_eq!(fs::read_to_string(file).unwrap(), "precious");
}
