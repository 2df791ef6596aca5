//! When `coracle explore` cannot explore. What it finds is tested by `cargo xtask interop exploring`.

use std::process::Command;

use coracle_object::{Value, json};
use tempfile::tempdir;

const CORACLE: &str = env!("CARGO_BIN_EXE_coracle");

/// The failure in the report. No file may be left behind.
fn failure(sample: &str, command: &[&str]) -> Value {
    let (folder, scratch) = (tempdir().unwrap(), tempdir().unwrap());
    std::fs::write(folder.path().join("sample.yaml"), sample).unwrap();
    let mut explore = Command::new(CORACLE);
    explore.args(["explore", "--nodes=0", "--sample=sample.yaml", "--quiet-time=50ms", "--patience=1s", "-o", "json"]);
    explore.args(["--replay=apply-1:restart", "--junit=junit.xml", "--"]).args(command);
    let output = explore.current_dir(folder.path()).env("TMPDIR", scratch.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(std::fs::read_to_string(folder.path().join("junit.xml")).unwrap().contains("errors=\"1\""));
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    json::from_slice(&output.stdout).unwrap()["failure"].clone()
}

const SAMPLE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: one}}";

#[test]
fn an_operator_that_does_not_start_is_named_with_its_log() {
    let exited = failure(SAMPLE, &["sh", "-c", "echo no such flag >&2; exit 3"]);
    assert_eq!(exited["message"], "the operator exited with 3 as it started");
    assert_eq!((exited["reason"].str(), exited["log"][0].str()), ("start", "no such flag"));
    assert_eq!(failure(SAMPLE, &["./no-such-program"])["reason"], "start");
    assert!(failure("kind: ConfigMap", &["true"])["message"].str().contains("apiVersion is not set"));
}

#[test]
fn an_operator_that_only_reads_does_not_pass_for_a_correct_one() {
    let idle = failure(SAMPLE, &["sh", "-c", r#""$0" tree configmap/one; exec sleep 600"#, CORACLE]);
    assert_eq!(idle["reason"], "untouched", "{idle}");
}
