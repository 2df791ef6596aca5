//! `coracle run`.

use std::io::{BufRead as _, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use coracle_parity::{Client, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::tempdir;

use crate::harness::Running;
use crate::process::PATIENCE;

/// `folder` is its home, its working folder and its place for temporary files.
fn run(folder: &Path, flags: &[&str], command: &[&str]) -> Command {
    let mut run = Command::new(env!("CARGO_BIN_EXE_coracle"));
    run.arg("run").args(flags).arg("--").args(command).current_dir(folder).env("HOME", folder).env("TMPDIR", folder);
    run.stdin(Stdio::piped()).stdout(Stdio::piped());
    run
}

/// Starts a script, which waits on its input once it has said where the cluster is.
fn waiting(folder: &Path, flags: &[&str], first: &str) -> (Running, Client) {
    let script = format!(r#"{first}; echo "$KUBECONFIG"; read code; exit $code"#);
    let (mut running, mut line) = (Running(run(folder, flags, &["sh", "-c", &script]).spawn().unwrap()), String::new());
    BufReader::new(running.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (running, Client::from_file(Path::new(line.trim_end())).unwrap())
}

fn is_empty(folder: &Path) -> bool {
    folder.read_dir().unwrap().next().is_none()
}

#[test]
fn the_command_has_a_cluster_and_the_standard_streams_and_gives_the_exit_code() {
    let folder = tempdir().unwrap();
    let (mut running, client) = waiting(folder.path(), &["--ephemeral", "--nodes=1", "--kubeconfig=config"], ":");
    assert_eq!(client.get("/api/v1/nodes").unwrap().body["items"].items().len(), 1);
    std::io::Write::write_all(running.0.stdin.as_mut().unwrap(), b"42\n").unwrap();
    assert_eq!(running.0.wait().unwrap().code(), Some(42));
    assert!(is_empty(folder.path()) && client.get("/healthz").is_err());
}

#[test]
fn a_signal_is_passed_on_and_the_command_decides_what_comes_of_it() {
    let folder = tempdir().unwrap();
    for (signal, first, code) in
        [(Signal::TERM, ":", 143), (Signal::INT, "trap 'exit 7' INT", 7), (Signal::HUP, ":", 129)]
    {
        let (mut running, _) = waiting(folder.path(), &["--nodes=0"], first);
        let _open_input = running.0.stdin.take();
        kill_process(Pid::from_child(&running.0), signal).unwrap();
        assert_eq!(running.0.wait().unwrap().code(), Some(code));
        assert!(is_empty(folder.path()));
    }
}

#[test]
fn nothing_is_left_even_when_it_is_killed_outright() {
    let folder = tempdir().unwrap();
    drop(waiting(folder.path(), &["--nodes=0"], ":"));
    assert!(wait_until(PATIENCE, || Ok(is_empty(folder.path()))).unwrap());
}

#[test]
fn what_cannot_run_is_named_and_an_existing_kubeconfig_is_kept() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("mine"), "precious").unwrap();
    for (flag, program, code, named) in [
        ("--nodes=0", "no-such-program", 127, "no-such-program"),
        ("--nodes=0", "./mine", 126, "./mine"),
        ("--kubeconfig=mine", "true", 1, "would be lost"),
        ("--apply=missing.yaml", "true", 1, "missing.yaml"),
    ] {
        let output = run(folder.path(), &[flag], &[program]).output().unwrap();
        assert!(
            output.status.code() == Some(code) && String::from_utf8_lossy(&output.stderr).contains(named),
            "{output:?}"
        );
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("mine")).unwrap(), "precious");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn no_variable_leads_the_command_to_another_cluster() {
    let folder = tempdir().unwrap();
    let mut command = run(folder.path(), &["--nodes=0"], &["sh", "-c", r#"env; cat "$KUBECONFIG""#]);
    for name in ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_PORT_443_TCP", "HELM_KUBEAPISERVER"]
    {
        command.env(name, "another-cluster");
    }
    let printed = String::from_utf8(command.env("MINE", "kept").output().unwrap().stdout).unwrap();
    assert!(!printed.contains("another-cluster") && printed.contains("MINE=kept"));
    assert!(printed.contains(r#""namespace": "default""#));
}

#[test]
fn a_named_kubeconfig_that_the_command_has_added_to_is_kept() {
    let folder = tempdir().unwrap();
    let add = ["sh", "-c", r#"echo '# mine' >>"$KUBECONFIG""#];
    assert!(run(folder.path(), &["--nodes=0", "--kubeconfig=config"], &add).status().unwrap().success());
    assert!(std::fs::read_to_string(folder.path().join("config")).unwrap().ends_with("# mine\n"));
}
