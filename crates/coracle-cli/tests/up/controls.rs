//! The commands that steer a cluster.

use std::process::Command;

use coracle_object::{span, value};
use coracle_parity::wait_until;

use crate::harness::Running;
use crate::process::{PATIENCE, Up, refusal};

/// What a command prints: its output if it succeeds, and its error if not.
fn coracle(up: &Up, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_coracle"));
    let output = command.args(arguments.split(' ')).arg("--kubeconfig").arg(&up.kubeconfig).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn each_control_is_a_command() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rules.yaml"), "- {image: db, exit-code: 3}").unwrap();
    let flags = ["--ephemeral", "--nodes=1", "--pod-rule=web:*=crash-loop,logs=a,b", "--pod-rules-file=rules.yaml"];
    let up = Up::start(folder.path(), &flags);
    let run = |arguments| coracle(&up, arguments).unwrap();
    assert_eq!(run("settle --quiet-time 10ms --timeout 1m"), "");
    assert!(run("clock advance 1d1h").ends_with("Z (25h ahead of real time)\n") && run("clock").contains("25h"));

    assert_eq!(
        run("fault add 500 --resource pods --count 1"),
        "added fault 1: server-error --resource pods --count 1\n"
    );
    assert_eq!([(); 2].map(|()| up.client.get("/api/v1/pods").unwrap().code), [500, 200]);
    assert_eq!(
        run("fault list"),
        "ID   MATCHED  FIRED    FAULT\n1    2        1        server-error --resource pods --count 1\n"
    );
    assert!(run("fault clear 1").starts_with("cleared fault 1") && run("fault list") == "no faults are set\n");

    run("pod-rule add cache slow-start=30s never-ready");
    run("pod-rule clear db");
    assert_eq!(run("pod-rule list"), "web:*=crash-loop,logs=a,b\ncache=never-ready,slow-start=30s\n");

    assert_eq!(run("node fail coracle-1"), "node/coracle-1 failed\n");
    assert_eq!(up.get("/api/v1/nodes/coracle-1")["metadata"]["annotations"]["simulated.coracle/failed"], "true");
    assert_eq!(run("node restore node/coracle-1"), "node/coracle-1 restored\n");
}

#[test]
fn a_control_that_cannot_be_obeyed_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--data-dir=data", "--nodes=0"]);
    for (arguments, cause) in [
        ("clock advance 1h", "coracle up --ephemeral"),
        ("fault list", "in a data folder"),
        ("clock advance -1h", "time only goes forward"),
        ("settle --quiet-time 5s --timeout 1s", "leaves no room"),
        ("pod-rule add web crashloop", "use one of never-ready"),
        ("node fail coracle-1", "there is no node"),
    ] {
        let error = coracle(&up, arguments).unwrap_err();
        assert!(error.contains(cause), "{arguments}: {error}");
    }
    std::fs::write(folder.path().join("rules.yaml"), "- {image: db, run-time: 5}").unwrap();
    let error = refusal(folder.path(), &["--ephemeral", "--port=0", "--pod-rules-file=rules.yaml"]);
    assert!(error.contains("rules.yaml: \"run-time\" in the rule for \"db\": \"5\" is no length of time"), "{error}");
}

#[test]
fn an_advance_ends_with_its_command() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--nodes=1"]);
    let pod = value!({ "spec": { "restartPolicy": "Never", "containers": [{ "name": "it", "image": "it" }] } });
    let spec = value!({ "schedule": "* * * * *", "jobTemplate": { "spec": { "template": pod } } });
    up.post("/apis/batch/v1/namespaces/default/cronjobs", &value!({ "metadata": { "name": "tick" }, "spec": spec }));
    let mut advance = Command::new(env!("CARGO_BIN_EXE_coracle"));
    let advance =
        Running(advance.args(["clock", "advance", "365d"]).env("KUBECONFIG", &up.kubeconfig).spawn().unwrap());
    let offset = || span::parse(up.get("/coracle/v1/clock")["offset"].str()).unwrap();
    assert!(wait_until(PATIENCE, || Ok(offset().as_secs() > 60)).unwrap());
    drop(advance);
    coracle(&up, "settle").unwrap();
    assert!(offset().as_secs() < 300 * 86_400);
}

#[test]
fn a_forgotten_dash_is_refused_in_every_file_and_an_overridden_merge_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    let policy = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: Metadata\n  level: None\n";
    for (flag, text) in [
        ("--pod-rules-file=file", "- image: db\n  crash-loop: true\n  image: web\n  never-ready: true\n"),
        ("--nodes-file=file", "groups:\n- name: a\n  name: b\n"),
        ("--audit-policy-file=file", policy),
        ("--apply=file", &map.repeat(2)),
        ("--apply=file", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "name": "b"}}"#),
    ] {
        std::fs::write(folder.path().join("file"), text).unwrap();
        let said = refusal(folder.path(), &["--ephemeral", "--port=0", flag]);
        assert!(said.contains("is given twice"), "{flag}: {said}");
    }
    std::fs::write(folder.path().join("file"), "- &db {image: db, exit-code: 3}\n- {<<: *db, image: web}").unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--nodes=0", "--pod-rules-file=file"]);
    assert_eq!(coracle(&up, "pod-rule list").unwrap(), "db=exit-code=3\nweb=exit-code=3\n");
}
