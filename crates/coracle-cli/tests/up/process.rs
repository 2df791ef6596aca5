//! Starting and stopping the binary.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use coracle_object::{Value, json, value};
use coracle_parity::{Client, Request, wait_until};

pub const PATIENCE: Duration = Duration::from_secs(60);

/// Killed when dropped.
pub struct Up {
    pub child: Child,
    pub client: Client,
    pub kubeconfig: PathBuf,
}

/// `folder` is its home and working folder.
pub fn command(folder: &Path, flags: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_coracle"));
    command.arg("up").args(flags).current_dir(folder).env("HOME", folder).env_remove("XDG_STATE_HOME");
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    command
}

/// The one line with which a start fails.
pub fn refusal(folder: &Path, flags: &[&str]) -> String {
    let output = command(folder, flags).output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), text.lines().count()), (Some(1), 1), "{text}");
    text
}

/// The content of every file under a folder.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| if path.is_dir() { files_in(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() },
        )
        .collect()
}

impl Up {
    pub fn start(folder: &Path, flags: &[&str]) -> Up {
        let kubeconfig = folder.join("kubeconfig");
        let _ = std::fs::remove_file(&kubeconfig);
        Up::spawn(command(folder, flags).args(["--port=0", "--kubeconfig=kubeconfig"]), kubeconfig)
    }

    pub fn spawn(command: &mut Command, kubeconfig: PathBuf) -> Up {
        let mut child = command.spawn().unwrap();
        wait_until(PATIENCE, || Ok(kubeconfig.exists() || child.try_wait()?.is_some())).unwrap();
        let client = Client::from_file(&kubeconfig).inspect_err(|_| drop(child.kill())).unwrap();
        Up { child, client, kubeconfig }
    }

    pub fn get(&self, path: &str) -> Value {
        self.client.expect(&Request::new("GET", path)).unwrap()
    }

    pub fn post(&self, path: &str, object: &Value) -> Value {
        self.client.expect(&Request::new("POST", path).json(object)).unwrap()
    }

    pub fn url(&self) -> String {
        let config = json::from_slice(&std::fs::read(&self.kubeconfig).unwrap()).unwrap();
        config["clusters"][0].at("cluster.server").str().to_owned()
    }

    pub fn user_of(&self, token: &str) -> String {
        let review = self.post("/apis/authentication.k8s.io/v1/tokenreviews", &value!({ "spec": { "token": token } }));
        review.at("status.user.username").str().to_owned()
    }

    /// Into a file beside its kubeconfig.
    pub fn save_snapshot(&self, name: &str) {
        let mut save = Command::new(env!("CARGO_BIN_EXE_coracle"));
        save.args(["snapshot", "save"]).arg(self.kubeconfig.with_file_name(name)).env("KUBECONFIG", &self.kubeconfig);
        let output = save.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn signal(&mut self, name: &str) -> ExitStatus {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap().success()
        );
        self.child.wait().unwrap()
    }
}

impl Drop for Up {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
