//! `--program` and `coracle permissions`. Most tests run once plainly, and once with namespaces if this system has them.

mod containers;
mod lifecycle;
mod network;
mod peer;
mod permissions;
mod safety;
mod streams;

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::LazyLock;

use coracle_object::{Value, json, value, yaml};
use coracle_parity::{Request, wait_until};
use tempfile::{TempDir, tempdir};

use crate::process::{PATIENCE, Up, command};

const PODS: &str = "/api/v1/namespaces/default/pods";

static HAS_NAMESPACES: LazyLock<bool> = LazyLock::new(|| {
    let mut trial = std::process::Command::new(env!("CARGO_BIN_EXE_coracle"));
    let trial = trial.args(["run", "--program=sh=/bin/sh", "--program-isolation=namespaces", "--", "true"]);
    let has_them = trial.output().unwrap().status.success();
    assert!(has_them || std::env::var_os("CORACLE_TEST_NAMESPACES").is_none(), "this system was said to have them");
    has_them
});

/// A cluster in which the image `sh` is the shell, and `peer` is [`peer`].
struct Lab {
    up: Up,
    /// Its working folder. Its temporary one is `tmp` in there.
    folder: TempDir,
    is_isolated: bool,
}

fn in_both_ways(test: impl Fn(Lab) + Sync) {
    std::thread::scope(|scope| {
        scope.spawn(|| test(Lab::start(false, tempdir().unwrap(), &[])));
        with_namespaces(&test);
    });
}

fn with_namespaces(test: impl Fn(Lab)) {
    if *HAS_NAMESPACES {
        test(Lab::start(true, tempdir().unwrap(), &[]));
    }
}

fn parse(text: &str) -> Value {
    yaml::first_document(text.as_bytes()).unwrap().value
}

fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(wait_until(PATIENCE, || Ok(holds())).unwrap(), "it never came to be that {what}");
}

fn status(pod: &Value) -> &Value {
    &pod["status"]["containerStatuses"][0]
}

fn is_ready(pod: &Value) -> bool {
    coracle_object::conditions::is_true(&pod["status"], "Ready")
}

impl Lab {
    fn start(is_isolated: bool, folder: TempDir, flags: &[&str]) -> Lab {
        let isolation = format!("--program-isolation={}", if is_isolated { "namespaces" } else { "none" });
        let peer = format!("--program=peer={}", std::env::current_exe().unwrap().display());
        let mut command = command(folder.path(), &["--port=0", "--kubeconfig=kubeconfig", "--program=sh=/bin/sh"]);
        command.args([isolation, peer]).args(if flags.is_empty() { &["--ephemeral"] } else { flags });
        std::fs::create_dir_all(folder.path().join("tmp")).unwrap();
        command.env("TMPDIR", folder.path().join("tmp")).env("OF_THE_SHELL", "secret").stdout(Stdio::null());
        Lab { up: Up::spawn(&mut command, folder.path().join("kubeconfig")), folder, is_isolated }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `plural` is a core resource, or a path.
    fn create(&self, plural: &str, object: &str) -> Value {
        let path =
            if plural.starts_with('/') { plural.to_owned() } else { format!("/api/v1/namespaces/default/{plural}") };
        self.up.post(&path, &parse(object))
    }

    /// A Pod whose first container runs `script`. `rest` is YAML: `container` is merged into that, and all else into the spec.
    fn shell(&self, name: &str, script: &str, rest: &str) {
        let mut spec = if rest.is_empty() { value!({}) } else { parse(rest) };
        let mut container = spec.remove("container").unwrap_or(value!({}));
        container.set("name", "main");
        container.set("image", "sh:1.0");
        container.set("command", value!(["/no/such/shell", "-c", script]));
        spec.set("containers", value!([container]));
        self.up.post(PODS, &value!({ "metadata": { "name": name, "labels": { "app": name } }, "spec": spec }));
    }

    fn pod(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        self.up.client.wait_for(&format!("{PODS}/{name}"), PATIENCE, holds).unwrap()
    }

    fn text(&self, path: &str) -> String {
        String::from_utf8(self.up.client.send_unparsed(&Request::new("GET", path)).unwrap().1).unwrap()
    }

    fn log(&self, name: &str, query: &str) -> String {
        self.text(&format!("{PODS}/{name}/log?{query}"))
    }

    fn log_with(&self, name: &str, wanted: &str) -> String {
        let mut log = String::new();
        wait_until(PATIENCE, || Ok((log = self.log(name, ""), log.contains(wanted)).1)).unwrap();
        assert!(log.contains(wanted), "no {wanted:?} in the log of {name}, isolated: {}\n{log}", self.is_isolated);
        log
    }

    fn event(&self, reason: &str, wanted: &str) {
        let is_it = |event: &Value| event["reason"] == reason && event["message"].str().contains(wanted);
        let has_it = |list: &Value| list["items"].items().iter().any(is_it);
        self.up.client.wait_for("/api/v1/namespaces/default/events", PATIENCE, has_it).unwrap();
    }

    fn patch(&self, path: &str, patch: &str) {
        let request = Request::new("PATCH", path).json(&parse(patch));
        self.up.client.expect(&request.header("Content-Type", "application/merge-patch+json")).unwrap();
    }

    fn delete(&self, path: &str) {
        self.up.client.expect(&Request::new("DELETE", path)).unwrap();
    }

    fn kubeconfig(&self) -> Value {
        json::from_slice(&std::fs::read(&self.up.kubeconfig).unwrap()).unwrap()
    }
}
