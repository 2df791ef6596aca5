//! What a start promises, and how one fails.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt as _;

use tempfile::tempdir;

use crate::process::{Up, command, refusal};

#[test]
fn the_kubeconfig_appears_only_once_the_cluster_is_usable() {
    let folder = tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--nodes=2"]);
    assert_eq!(up.get("/api/v1/namespaces")["items"].items().len(), 4);
    assert_eq!(up.get("/api/v1/nodes")["items"].items().len(), 2);
    assert_eq!(up.get("/api/v1/namespaces/default/serviceaccounts/default").meta().name(), "default");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1, "nothing but the kubeconfig is written");
}

#[test]
fn by_default_everything_is_private_in_the_state_folder_and_either_signal_stops_it_cleanly() {
    let home = tempdir().unwrap();
    let state = home.path().canonicalize().unwrap().join(".local/state/coracle");
    for signal in ["INT", "TERM"] {
        let _ = std::fs::remove_file(state.join("kubeconfig"));
        let mut up =
            Up::spawn(&mut command(&home.path().canonicalize().unwrap(), &["--port=0"]), state.join("kubeconfig"));
        assert!(up.signal(signal).success());
        let printed = std::io::read_to_string(up.child.stdout.take().unwrap()).unwrap();
        assert!(printed.contains("https://127.0.0.1:"), "{printed}");
        assert!(printed.ends_with(&format!("\nexport KUBECONFIG={}\n", up.kubeconfig.display())), "{printed}");
    }
    for file in ["kubeconfig", "objects.redb", "pki/ca.key", "pki/sa.key"] {
        assert_eq!(state.join(file).metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file}");
    }
    assert!(!home.path().join(".kube").exists());
}

#[test]
fn a_busy_port_is_named_with_the_way_out() {
    let (folder, taken) = (tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    let message = refusal(folder.path(), &["--ephemeral", "--port", &port]);
    assert!(message.contains(&format!("127.0.0.1:{port}")) && message.contains("--port"), "{message}");
}

#[test]
fn a_data_folder_in_use_is_refused_and_its_cluster_is_left_alone() {
    let folder = tempdir().unwrap();
    let first = Up::start(folder.path(), &["--data-dir=data"]);
    let message = refusal(folder.path(), &["--data-dir=data", "--port=0", "--kubeconfig=kubeconfig"]);
    assert!(message.contains("data is in use by another Coracle") && message.contains("--data-dir"), "{message}");
    assert!(first.kubeconfig.exists());
    assert_eq!(first.get("/readyz"), "ok");
}

#[test]
fn a_data_folder_that_cannot_be_made_or_read_is_refused_untouched() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("objects.redb"), "something else").unwrap();
    for data in ["objects.redb/inside", "."] {
        let message = refusal(folder.path(), &["--data-dir", data, "--port=0"]);
        assert!(
            message.contains(&format!("cannot use the data folder {data}")) && message.contains("--ephemeral"),
            "{message}"
        );
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("objects.redb")).unwrap(), "something else");
}

#[test]
fn a_misspelt_controller_or_plugin_is_answered_with_the_right_names() {
    let folder = tempdir().unwrap();
    assert!(refusal(folder.path(), &["--controllers=all,-schedular"]).contains("scheduler"));
    assert!(refusal(folder.path(), &["--disable-admission-plugins=Priority,Quota"]).contains("ResourceQuota"));
}
