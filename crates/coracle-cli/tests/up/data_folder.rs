//! A data folder that is damaged, cannot grow, or cannot be synced.

use std::fs;
use std::process::Command;

use coracle_object::{Entropy, value};
use coracle_parity::Request;
use tempfile::tempdir;

use crate::process::{Up, files_in, refusal};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

#[test]
fn a_damaged_folder_is_refused_with_its_cause_and_left_as_it_is() {
    let folder = tempdir().unwrap();
    let data = folder.path().join("data");
    let mut up = Up::start(folder.path(), &["--data-dir=data"]);
    up.post(MAPS, &value!({ "metadata": { "name": "kept" }, "data": { "text": "before" } }));
    up.signal("TERM");
    let whole = files_in(&data);
    let database = &whole[&data.join("objects.redb")];
    let mut flipped = database.clone();
    (0..database.len())
        .filter(|place| database[*place..].starts_with(b"\"before\""))
        .for_each(|place| flipped[place + 1] ^= 1);
    let cases = [
        ("objects.redb", Some(flipped), "objects.redb: it is damaged"),
        ("objects.redb", Some(database[..database.len() / 2].to_vec()), "truncated"),
        ("objects.redb", Some(Vec::new()), "it is empty"),
        ("objects.redb", Some(b"something else".repeat(1000)), "objects.redb: it is damaged"),
        ("objects.redb", None, "objects.redb is missing"),
        ("pki/ca.crt", None, "pki/ca.crt is missing"),
        ("pki/ca.crt", Some(Vec::new()), "ca.crt is damaged"),
        ("pki/ca.key", Some(whole[&data.join("pki/sa.key")].clone()), "ca.key is not the key of ca.crt"),
        ("pki/sa.key", None, "pki/sa.key is missing"),
        ("pki/sa.key", Some(Vec::new()), "sa.key is not"),
    ];
    for (name, bytes, cause) in cases {
        let file = data.join(name);
        bytes.map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes)).unwrap();
        let damaged = files_in(&data);
        let said = refusal(folder.path(), &["--port=0", "--data-dir=data"]);
        assert!(said.contains(cause), "{said}");
        assert!(files_in(&data) == damaged, "{cause}");
        fs::write(&file, &whole[&file]).unwrap();
    }
    assert_eq!(Up::start(folder.path(), &["--data-dir=data"]).get(&format!("{MAPS}/kept")).at("data.text"), "before");
}

#[test]
fn a_file_that_cannot_grow_refuses_writes_and_still_serves_reads() {
    let folder = tempdir().unwrap();
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        r#"ulimit -f 8192; exec "$0" up --port=0 --data-dir=. >/dev/null 2>&1"#,
        env!("CARGO_BIN_EXE_coracle"),
    ]);
    let up = Up::spawn(limited.current_dir(&folder), folder.path().join("kubeconfig"));
    // The file is compressed, so only noise fills it.
    let entropy = Entropy::from_seed(1);
    let noise: String = (0..500_000).map(|_| char::from(b'a' + entropy.below(26) as u8)).collect();
    let large = value!({ "metadata": { "generateName": "large-" }, "data": { "text": noise } });
    let replies: Vec<_> = (0..18).map(|_| up.client.send(&Request::new("POST", MAPS).json(&large)).unwrap()).collect();
    let (stored, refused) = replies.split_at(replies.partition_point(|reply| reply.code == 201));
    assert!(!stored.is_empty() && !refused.is_empty());
    assert!(refused.iter().all(|reply| reply.code == 500 && reply.body["message"].str().contains("File too large")));
    assert_eq!(up.client.get("/readyz").unwrap().code, 500);
    let has_all =
        |up: &Up| stored.iter().all(|reply| up.get(&format!("{MAPS}/{}", reply.body.meta().name())) == reply.body);
    assert!(has_all(&up));
    drop(up);
    assert!(has_all(&Up::start(folder.path(), &["--data-dir=."])));
}

/// Files are synced with fdatasync, so a library in place of fsync strikes only folders.
#[cfg(target_os = "linux")]
#[test]
fn a_start_and_a_restore_work_where_a_folder_cannot_be_synced() {
    for error in ["EINVAL", "ENOTSUP"] {
        let folder = tempdir().unwrap();
        let source = format!("#include <errno.h>\nint fsync(int file) {{ errno = {error}; return -1; }}\n");
        fs::write(folder.path().join("mount.c"), source).unwrap();
        let mut compile = Command::new("cc");
        compile.args(["-shared", "-fPIC", "-o", "mount.so", "mount.c"]).current_dir(&folder);
        assert!(compile.status().unwrap().success());
        let start = |data: &str, flags: &[&str]| {
            let mut up = crate::process::command(folder.path(), flags);
            up.args(["--port=0", "--nodes=0", "--data-dir", data]).env("LD_PRELOAD", folder.path().join("mount.so"));
            Up::spawn(&mut up, folder.path().join(data).join("kubeconfig"))
        };
        start("first", &[]).save_snapshot("saved");
        assert_eq!(start("restored", &["--from=first/saved"]).get("/readyz"), "ok");
    }
}
