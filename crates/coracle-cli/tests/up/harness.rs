//! What controller-runtime's envtest does with the folder that `coracle envtest` fills.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use coracle_auth::{Authority, Credentials};
use coracle_object::text::to_base64;
use coracle_object::time::Timestamp;
use coracle_object::value;
use coracle_parity::{Client, wait_until};
use tempfile::{TempDir, tempdir};

use crate::process::PATIENCE;

/// Killed when dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Harness {
    pub folder: TempDir,
    pub authority: Authority,
    pub etcd_port: u16,
    pub port: u16,
}

#[allow(clippy::disallowed_methods, reason = "the binary runs on the real clock")]
pub fn now() -> Timestamp {
    Timestamp::now()
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn client(url: &str, trusted: &str, user: &Credentials) -> Client {
    let user =
        value!({ "client-certificate-data": to_base64(&user.certificate), "client-key-data": to_base64(&user.key) });
    let config = value!({
        "current-context": "it",
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
        "clusters": [{ "name": "it", "cluster": { "server": url, "certificate-authority-data": to_base64(trusted) } }],
        "users": [{ "name": "it", "user": user }],
    });
    Client::from_kubeconfig(&config.to_string()).unwrap()
}

impl Harness {
    pub fn new() -> Harness {
        let (folder, authority) = (tempdir().unwrap(), Authority::generate(now()).unwrap());
        let mut fill = Command::new(env!("CARGO_BIN_EXE_coracle"));
        assert!(fill.args(["envtest", "bin"]).current_dir(&folder).output().unwrap().status.success());
        let harness = Harness { folder, authority, etcd_port: free_port(), port: free_port() };
        let serving = harness.authority.issue_for_server(vec!["127.0.0.1".to_owned()], now()).unwrap();
        std::fs::write(harness.file("apiserver.crt"), serving.certificate).unwrap();
        std::fs::write(harness.file("apiserver.key"), serving.key).unwrap();
        std::fs::write(harness.file("ca.crt"), harness.authority.certificate()).unwrap();
        harness
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.file("bin").join(name));
        command.current_dir(&self.folder).env_clear().stdin(Stdio::null());
        command
    }

    /// With its flags spelt as fabric8 spells them.
    pub fn etcd(&self, data_dir: &str) -> Running {
        self.etcd_with(&["-data-dir", data_dir])
    }

    pub fn etcd_with(&self, flags: &[&str]) -> Running {
        let url = format!("http://127.0.0.1:{}", self.etcd_port);
        Running(self.program("etcd").args(flags).args(["--listen-client-urls", &url]).spawn().unwrap())
    }

    pub fn api_server(&self) -> Command {
        let mut command = self.program("kube-apiserver");
        command.arg(format!("--etcd-servers=http://127.0.0.1:{}", self.etcd_port));
        command.arg(format!("--secure-port={}", self.port));
        command.args([
            "--allow-privileged=true",
            "--authorization-mode=RBAC",
            "--cert-dir=.",
            "--client-ca-file=ca.crt",
        ]);
        command
    }

    pub fn user(&self, name: &str, group: &str, trusted: &str) -> Client {
        let credentials = self.authority.issue_for_user(name, group, now()).unwrap();
        client(&format!("https://127.0.0.1:{}", self.port), trusted, &credentials)
    }

    /// The server, once it is healthy, and an administrator.
    pub fn start(&self, command: &mut Command) -> (Running, Client) {
        let mut server = Running(command.spawn().unwrap());
        let admin = self.user("admin", "system:masters", self.authority.certificate());
        let is_up = || Ok(admin.get("/healthz").is_ok() || server.0.try_wait()?.is_some());
        assert!(wait_until(PATIENCE, is_up).unwrap() && admin.get("/healthz").unwrap().is_success());
        (server, admin)
    }
}
