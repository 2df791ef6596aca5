//! `--encryption-provider-config`.

use std::fs;
use std::path::Path;

use coracle_object::text::to_base64;
use coracle_object::value;
use tempfile::tempdir;

use crate::process::{Up, files_in, refusal};

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const FLAGS: [&str; 3] = ["--data-dir=data", "--encryption-provider-config=keys", "--port=0"];

/// Each provider's key is named after it.
fn configure(folder: &Path, providers: &[&str]) {
    let provider = |name: &&str| match *name {
        "identity" => "{identity: {}}".to_owned(),
        _ => format!("{{{name}: {{keys: [{{name: my-{name}, secret: '{}'}}]}}}}", to_base64(format!("{name:32}"))),
    };
    let providers = providers.iter().map(provider).collect::<Vec<_>>().join(",");
    let head = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration";
    fs::write(folder.join("keys"), format!("{head}\nresources: [{{resources: [secrets], providers: [{providers}]}}]"))
        .unwrap();
}

fn any_file_shows(folder: &Path, text: &str) -> bool {
    files_in(folder).values().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
}

#[test]
fn secrets_are_encrypted_rotated_and_decrypted_at_start_and_a_missing_key_loses_nothing() {
    let scratch = tempdir().unwrap();
    let (folder, password) = (scratch.path(), to_base64("a password that is easy to find"));
    let secret = |name: &str| value!({ "metadata": { "name": name }, "data": { "text": &password } });
    let first = Up::start(folder, &FLAGS[..1]).post(SECRETS, &secret("first"));
    assert!(any_file_shows(folder, &password));

    configure(folder, &["aescbc", "identity"]);
    let up = Up::start(folder, &FLAGS[..2]);
    let written = [first, up.post(SECRETS, &secret("second"))];
    up.save_snapshot("backup");
    drop(up);
    assert!(!any_file_shows(folder, &password));

    configure(folder, &["aesgcm"]);
    let before = files_in(folder);
    for flags in [&FLAGS[..], &["--data-dir=data", "--port=0"], &["--data-dir=new", "--port=0", "--from=backup"]] {
        let said = refusal(folder, flags);
        assert!(said.contains(r#""secrets/default/first" is encrypted with the aescbc key "my-aescbc""#), "{said}");
    }
    assert!(files_in(folder) == before);

    for providers in [&["aesgcm", "aescbc"][..], &["aesgcm"], &["identity", "aesgcm"]] {
        configure(folder, providers);
        let up = Up::start(folder, &FLAGS[..2]);
        assert_eq!(["first", "second"].map(|name| up.get(&format!("{SECRETS}/{name}"))), written);
        assert_eq!(any_file_shows(folder, &password), providers[0] == "identity");
    }
}
