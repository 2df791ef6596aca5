//! The commands take the kubeconfigs and proxy variables that kubectl takes, and outlast a hiccup.

mod server;

use std::fs;
use std::process::Command;
use std::sync::Arc;

use coracle_object::text::to_base64;
use coracle_object::{Value, value};
use coracle_scenarios::objects::Build as _;
use tempfile::TempDir;

use self::server::{Mishap, Server};

const WHOLE_ANSWER: &str = "No problems among 1 object in namespace default.\n";

struct Desk {
    server: Arc<Server>,
    folder: TempDir,
}

fn said(command: &mut Command) -> String {
    let output = command.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// Notes each run in the file `runs`, and gives a token that tells which run it was.
fn plugin() -> Value {
    let script = r#"echo "$KUBERNETES_EXEC_INFO" >> runs; n=0; while read -r _; do n=$((n+1)); done < runs
        echo "{\"kind\": \"ExecCredential\", \"status\": {\"token\": \"run-$n\"}}""#;
    let version = "client.authentication.k8s.io/v1beta1";
    value!({ "exec": { "apiVersion": version, "command": "/bin/sh", "args": ["-c", script], "provideClusterInfo": true } })
}

impl Desk {
    fn new() -> Desk {
        let desk = Desk { server: Server::start(), folder: tempfile::tempdir().unwrap() };
        desk.write(desk.cluster(), value!({}));
        desk
    }

    fn cluster(&self) -> Value {
        let (server, trusted) = (format!("https://{}", self.server.address), to_base64(&self.server.certificate));
        value!({ "server": server, "certificate-authority-data": trusted })
    }

    fn write(&self, cluster: Value, user: Value) {
        let config = value!({
            "current-context": "it",
            "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it", "namespace": "" } }],
            "clusters": [{ "name": "it", "cluster": cluster }],
            "users": [{ "name": "it", "user": user }],
        });
        self.put("config", &config.to_string());
    }

    fn put(&self, file: &str, text: &str) {
        fs::write(self.folder.path().join(file), text).unwrap();
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear().env("HOME", self.folder.path());
        command
    }

    fn check(&self) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_coracle"));
        command.arg("check").env("KUBECONFIG", self.folder.path().join("config"));
        command
    }

    fn plugin_runs(&self) -> Vec<String> {
        fs::read_to_string(self.folder.path().join("runs")).unwrap().lines().map(str::to_owned).collect()
    }
}

#[test]
fn a_list_may_name_missing_files_and_an_empty_current_context() {
    let desk = Desk::new();
    desk.put("blank", "current-context: ''\n");
    desk.put("broken", "users: 1\n");
    for list in ["absent:config", "blank::config:absent"] {
        assert_eq!(said(desk.check().env("KUBECONFIG", list)), WHOLE_ANSWER, "{list}");
    }
    assert_eq!(said(desk.check().env("KUBECONFIG", "blank:config").arg("--context=it")), WHOLE_ANSWER);
    assert_eq!(said(desk.check().arg("--context=")), WHOLE_ANSWER);
    assert!(said(desk.check().env("KUBECONFIG", "config:broken")).contains("failed to parse"));
}

#[test]
fn empty_values_are_unset_and_base64_may_be_wrapped() {
    let desk = Desk::new();
    let mut cluster = desk.cluster().with("tls-server-name", "").with("proxy-url", "");
    let mut wrapped = to_base64(&desk.server.certificate) + "\n";
    wrapped.insert_str(64, "\r\n");
    cluster.set("certificate-authority-data", wrapped);
    desk.put("token", "secret\n");
    let user = value!({ "token": "", "tokenFile": "token", "client-certificate": "", "client-key-data": "", "username": "", "as": "" });
    desk.write(cluster, user);
    assert_eq!(said(&mut desk.check()), WHOLE_ANSWER);
    assert!(desk.server.has_heard("authorization: bearer secret\r\n") && !desk.server.has_heard("impersonate"));
}

#[test]
fn a_server_without_a_scheme_is_http_and_gets_no_credentials() {
    let desk = Desk::new();
    desk.write(desk.cluster().with("server", desk.server.address.to_string()), value!({ "token": "secret" }));
    assert_eq!(said(&mut desk.check()), WHOLE_ANSWER);
    assert!(!desk.server.has_heard("secret"));
    for server in ["/path", "ftp://127.0.0.1", "https://", "a b"] {
        desk.write(desk.cluster().with("server", server), value!({}));
        assert!(said(&mut desk.check()).contains("is no http or https URL"), "{server}");
    }
}

#[test]
fn the_proxy_variables_spare_loopback_and_need_no_scheme() {
    let desk = Desk::new();
    let proxy = format!("ann:p%40ss@{}", desk.server.address);
    assert_eq!(said(desk.check().env("HTTPS_PROXY", &proxy)), WHOLE_ANSWER);
    assert!(!desk.server.has_heard("connect "));

    desk.write(desk.cluster().with("server", "https://cluster.test"), value!({}));
    assert_eq!(said(desk.check().env("https_proxy", &proxy).env("NO_PROXY", "other.test,")), WHOLE_ANSWER);
    assert!(desk.server.has_heard("connect cluster.test:443"));
    assert!(desk.server.has_heard(&to_base64("ann:p@ss").to_lowercase()));

    desk.write(desk.cluster().with("proxy-url", format!("http://{proxy}")), value!({}));
    assert_eq!(said(desk.check().env("NO_PROXY", "*")), WHOLE_ANSWER);
    assert!(desk.server.has_heard("connect 127.0.0.1"));
}

#[test]
fn a_plugin_runs_once_and_again_only_after_a_401() {
    let desk = Desk::new();
    desk.write(desk.cluster(), plugin());
    assert_eq!(said(&mut desk.check()), WHOLE_ANSWER);
    assert!(matches!(&desk.plugin_runs()[..], [only] if only.contains(&desk.server.address.to_string())));
    desk.server.mishaps.lock().unwrap().push(Mishap::Refused(401));
    assert_eq!(said(&mut desk.check()), WHOLE_ANSWER);
    assert!(desk.plugin_runs().len() == 3 && desk.server.has_heard("bearer run-3"));
}

#[test]
fn a_scan_outlasts_one_failure_but_tells_of_a_lasting_one() {
    let desk = Desk::new();
    for mishap in [Mishap::Dropped, Mishap::CutShort].into_iter().chain([401, 500, 503].map(Mishap::Refused)) {
        desk.server.mishaps.lock().unwrap().push(mishap);
        assert_eq!(said(&mut desk.check()), WHOLE_ANSWER, "{mishap:?}");
    }
    desk.server.mishaps.lock().unwrap().extend([Mishap::Refused(503); 9]);
    assert!(said(&mut desk.check()).contains("could not list configmaps"));
}

/// A Pod's files are at a fixed path, so this needs a mount namespace.
#[test]
fn a_pod_uses_its_own_cluster_only_if_no_other_is_named() {
    let desk = Desk::new();
    desk.put("ca.crt", &desk.server.certificate);
    desk.put("token", "of-the-pod");
    desk.put("namespace", "default");
    desk.put("broken", "users: 1\n");
    let in_pod = |program: &str| {
        let script = r#"set -e; mount -t tmpfs none /var/run; to=/var/run/secrets/kubernetes.io/serviceaccount
            mkdir -p $to; cp ca.crt token namespace $to; exec "$0" check"#;
        let mut command = desk.command("unshare");
        command.args(["-Urm", "sh", "-c", script, program]).env("PATH", "/usr/bin:/bin");
        command.env("KUBERNETES_SERVICE_HOST", "127.0.0.1");
        command.env("KUBERNETES_SERVICE_PORT", desk.server.address.port().to_string());
        command
    };
    if !in_pod("true").output().is_ok_and(|it| it.status.success()) {
        return eprintln!("skipped: `unshare -Urm` does not work here");
    }
    let check = || in_pod(env!("CARGO_BIN_EXE_coracle"));
    for file in ["absent", "broken", ".", "absent:absent-too"] {
        assert!(said(check().env("KUBECONFIG", file)).contains("the kubeconfig"), "{file}");
    }
    fs::create_dir(desk.folder.path().join(".kube")).unwrap();
    desk.put(".kube/config", "users: 1\n");
    assert!(said(&mut check()).contains("failed to parse"));
    assert!(desk.server.heard.lock().unwrap().is_empty());

    fs::remove_file(desk.folder.path().join(".kube/config")).unwrap();
    assert_eq!(said(&mut check()), WHOLE_ANSWER);
    assert!(desk.server.has_heard("bearer of-the-pod"));
}
