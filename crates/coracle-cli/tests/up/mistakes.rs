//! A newcomer's mistakes, each answered with its cause and the next step.

use std::fs;
use std::path::Path;
use std::process::Command;

use coracle_object::{json, value};
use tempfile::tempdir;

use crate::process::{Up, refusal};

#[track_caller]
fn is_answered(home: &Path, arguments: &str, cause: &str, next_step: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_coracle"));
    let output = command.args(arguments.split(' ')).current_dir(home).env_clear().env("HOME", home).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && said.contains(cause) && said.contains(next_step), "`{arguments}`: {said}");
}

#[test]
fn a_guessed_command_leads_to_the_real_one() {
    let home = tempdir().unwrap();
    is_answered(home.path(), "start", "'start'", "`coracle up`");
    is_answered(home.path(), "get pods", "'get'", "kubectl");
    is_answered(home.path(), "snapshot restore file", "'restore'", "--from");
}

#[test]
fn a_file_that_is_missing_or_of_another_sort_is_named_with_its_flag() {
    let home = tempdir().unwrap();
    fs::write(home.path().join("other"), "\"\x1b[2J\n").unwrap();
    let flags = "--nodes-file --pod-rules-file --token-auth-file --encryption-provider-config --client-ca-file \
                 --service-account-signing-key-file --audit-policy-file --kubelet-certificate-authority";
    for flag in flags.split(' ') {
        let missing = refusal(home.path(), &["--ephemeral", "--port=0", flag, "absent"]);
        assert!(missing.contains(&format!("{flag}: absent: No such file")) && missing.contains("; check"), "{missing}");
        let other = refusal(home.path(), &["--ephemeral", "--port=0", flag, "other"]);
        assert!(
            other.contains(&format!("{flag}: other: ")) && other.contains("; ") && !other.contains('\x1b'),
            "{other}"
        );
    }
    is_answered(home.path(), "up --port=0 --data-dir=other", "is not a folder", "--data-dir");
    is_answered(home.path(), "run --nodes=100001 -- true", "too many", "at most 100000");
    is_answered(home.path(), "run -- ./other", "Permission denied", "executable");
}

#[test]
fn what_another_tool_has_to_fetch_or_render_is_sent_to_that_tool() {
    let home = tempdir().unwrap();
    fs::write(home.path().join("Chart.yaml"), "apiVersion: v2\nname: web").unwrap();
    fs::write(home.path().join("kustomization.yaml"), "resources: [web.yaml]").unwrap();
    is_answered(home.path(), "run --apply=. -- true", "Helm chart", "helm template");
    is_answered(home.path(), "run --apply=kustomization.yaml -- true", "Kustomize", "kubectl kustomize");
    is_answered(home.path(), "run --apply=https://127.0.0.1/web.yaml -- true", "URLs are not fetched", "download");
}

#[test]
fn a_kubeconfig_that_is_missing_wrong_or_stale_says_how_to_get_the_right_one() {
    let (folder, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    let home = folder.path();
    fs::write(home.join("tokens"), "weak,ann,1\n").unwrap();
    fs::write(home.join("broken"), "users: s3cret\n").unwrap();
    let mut up = Up::start(home, &["--ephemeral", "--token-auth-file=tokens"]);
    let own = json::from_slice(&fs::read(&up.kubeconfig).unwrap()).unwrap();
    for token in ["weak", "unknown"] {
        let mut config = own.clone();
        config.set(
            "users",
            value!([{ "name": own.at("contexts").items()[0].at("context.user"), "user": { "token": token } }]),
        );
        fs::write(home.join(token), json::to_vec(&config)).unwrap();
    }
    let other = Up::start(elsewhere.path(), &["--ephemeral"]);
    let stale = fs::read_to_string(&other.kubeconfig).unwrap().replace(&other.url(), &up.url());
    fs::write(home.join("stale"), stale).unwrap();

    let commands = ["settle", "tree deployment/web"];
    for command in commands {
        let with = |flags: &str| format!("{command} --kubeconfig={flags}");
        is_answered(home, command, ".kube/config: No such file", "`coracle up` prints");
        is_answered(home, &with("broken"), "failed to parse", "mend it");
        is_answered(home, &with("kubeconfig --context=prod"), "no context \"prod\"", "one of \"coracle\"");
        is_answered(home, &with("stale"), "certificate", "an earlier cluster");
        is_answered(home, &with("unknown"), "does not accept", "log in again");
        is_answered(home, &with("weak"), "User \"ann\" cannot", "ask for a role");
    }
    is_answered(home, "tree node/absent --kubeconfig=kubeconfig", "not found", "`kubectl get nodes --kubeconfig=/");
    is_answered(home, "snapshot save absent/file --kubeconfig=kubeconfig", "folder does not exist", "another file");
    fs::copy(&up.kubeconfig, home.join("stopped")).unwrap();
    up.signal("TERM");
    for command in commands {
        is_answered(home, &format!("{command} --kubeconfig=stopped"), "cannot reach", "start it");
    }
}
