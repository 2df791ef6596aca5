//! The kubeconfig file: what it may replace, and when it goes.

use std::fs;
use std::io::{BufRead as _, BufReader};
use std::path::Path;

use coracle_object::{Value, value, yaml};
use coracle_parity::wait_until;
use tempfile::tempdir;

use crate::process::{PATIENCE, Up, command, files_in, refusal};

const FLAGS: [&str; 3] = ["--port=0", "--nodes=0", "--kubeconfig=kubeconfig"];

fn read(file: &Path) -> Value {
    yaml::first_document(&fs::read(file).unwrap()).unwrap().value
}

/// As `kubectl config` saves it.
fn edited(config: &Value, change: impl FnOnce(&mut Value)) -> String {
    let mut config = config.clone();
    config.set("preferences", Value::empty_map());
    change(&mut config);
    yaml::to_string(&config)
}

fn add_user(config: &mut Value) {
    config["users"].items_mut().push(value!({ "name": "production", "user": { "token": "only-copy" } }));
}

/// Unlike `Up::start`, it leaves what is at the path to the server, and waits for its first line.
fn start(folder: &Path, place: &str) -> Up {
    let mut child = command(folder, &FLAGS).arg(place).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let kubeconfig = folder.join("kubeconfig");
    Up { client: coracle_parity::Client::from_file(&kubeconfig).unwrap(), child, kubeconfig }
}

#[test]
fn a_file_with_anything_of_the_users_is_refused_before_anything_is_written() {
    let (elsewhere, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let own = read(&Up::start(elsewhere.path(), &["--ephemeral", "--nodes=0"]).kubeconfig);
    for text in [
        "notes".to_owned(),
        edited(&own, add_user),
        edited(&own, |config| config["clusters"].items_mut().push(value!({ "name": "other", "cluster": {} }))),
        edited(&own, |config| config["users"].edit_items(|user| user.set_at("user.token", "only-copy"))),
        format!("# the password is hunter2\n{}", edited(&own, |_| ())),
        format!("{}---\nkind: Config\n", edited(&own, |_| ())),
    ] {
        fs::write(folder.path().join("kubeconfig"), &text).unwrap();
        let before = files_in(folder.path());
        let said = refusal(folder.path(), &[&FLAGS[..], &["--data-dir=data", "--audit-log-path=log"]].concat());
        assert!(said.contains("Coracle did not write") && said.contains("--kubeconfig"), "{said}");
        assert!(files_in(folder.path()) == before, "{text}");
    }
}

#[test]
fn an_empty_file_and_its_own_are_replaced_and_a_link_and_a_chosen_namespace_stay() {
    let folder = tempdir().unwrap();
    let (link, file) = (folder.path().join("kubeconfig"), folder.path().join("file"));
    fs::write(&file, "").unwrap();
    std::os::unix::fs::symlink("file", &link).unwrap();
    let namespace_after = |place| {
        assert_eq!(start(folder.path(), place).get("/readyz"), "ok");
        read(&file)["contexts"][0]["context"]["namespace"].clone()
    };
    assert_eq!(namespace_after("--data-dir=data"), "default");
    let choose = |config: &mut Value| config["contexts"].edit_items(|entry| entry.set_at("context.namespace", "shop"));
    fs::write(&file, edited(&read(&file), choose)).unwrap();
    assert_eq!(namespace_after("--data-dir=data"), "shop");
    assert_eq!(namespace_after("--data-dir=another"), "default");
    assert!(link.is_symlink());
}

#[test]
fn an_ephemeral_clusters_file_goes_however_it_ends() {
    let folder = tempdir().unwrap();
    let mut up = start(folder.path(), "--ephemeral");
    assert!(up.signal("TERM").success() && !up.kubeconfig.exists());
    let mut up = start(folder.path(), "--ephemeral");
    up.signal("KILL");
    assert!(wait_until(PATIENCE, || Ok(!up.kubeconfig.exists())).unwrap());
}

#[cfg(target_os = "linux")]
#[test]
fn a_hangup_is_a_clean_stop_unless_it_is_ignored() {
    let folder = tempdir().unwrap();
    let start = |disposition| {
        let mut env = std::process::Command::new("env");
        env.args([disposition, env!("CARGO_BIN_EXE_coracle"), "up", "--ephemeral"]).args(FLAGS);
        Up::spawn(env.current_dir(&folder).stdout(std::process::Stdio::null()), folder.path().join("kubeconfig"))
    };
    let mut up = start("--default-signal=HUP");
    assert!(up.signal("HUP").success() && !up.kubeconfig.exists());
    let up = start("--ignore-signal=HUP");
    rustix::process::kill_process(rustix::process::Pid::from_child(&up.child), rustix::process::Signal::HUP).unwrap();
    up.post("/coracle/v1/settle", &value!({}));
    assert!(up.kubeconfig.exists() && up.get("/readyz") == "ok");
}

#[test]
fn neither_a_renewal_nor_a_stop_touches_a_file_that_is_no_longer_the_clusters_alone() {
    let folder = tempdir().unwrap();
    let (mut first, mut second) = (start(folder.path(), "--ephemeral"), start(folder.path(), "--ephemeral"));
    let file = folder.path().join("kubeconfig");
    let [seconds, added_to] = [fs::read_to_string(&file).unwrap(), edited(&read(&file), add_user)];
    for (up, text) in [(&mut first, seconds), (&mut second, added_to)] {
        fs::write(&file, &text).unwrap();
        up.post("/coracle/v1/clock/advance", &value!({ "duration": "250d" }));
        up.post("/coracle/v1/settle", &value!({}));
        assert!(up.signal("TERM").success());
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}
