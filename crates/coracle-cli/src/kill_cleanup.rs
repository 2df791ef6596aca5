//! A shell that cleans up if this process is killed outright, which it sees as the end of its input.

use std::path::Path;
use std::process::Stdio;

use tokio::io::AsyncWriteExt as _;
use tokio::process::{Child, Command};

/// It reads a line with the process to end, and then the kubeconfig's text. A file with any other text is not its to remove.
const SCRIPT: &str = r#"
read -r target
text=$(cat)
[ -z "$target" ] || kill -s TERM -- "$target"
[ -z "$text" ] || [ "$(cat -- "$2")" != "$text" ] || rm -f -- "$2"
[ -z "$1" ] || rm -rf -- "$1"
"#;

/// A kubeconfig file, and the text that was written to it.
pub type Kubeconfig<'a> = (&'a Path, &'a str);

/// It does nothing where there is no shell.
pub struct KillCleanup {
    shell: Option<Child>,
    kubeconfig_text: String,
}

impl KillCleanup {
    pub fn start(scratch: Option<&Path>, kubeconfig: Option<Kubeconfig>) -> KillCleanup {
        let (file, text) = kubeconfig.unwrap_or((Path::new(""), ""));
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "coracle-cleanup"]).arg(scratch.unwrap_or(Path::new("")));
        shell.arg(file.canonicalize().unwrap_or_default()).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        KillCleanup { shell: shell.spawn().ok(), kubeconfig_text: text.to_owned() }
    }

    /// `target` is what `kill` takes, or empty.
    pub async fn instruct(&mut self, target: &str) {
        if let Some(input) = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut()) {
            let _ = input.write_all(format!("{target}\n{}", self.kubeconfig_text).as_bytes()).await;
        }
    }

    pub async fn dismiss(mut self) {
        if let Some(shell) = &mut self.shell {
            // Waiting closes its input, so the signal goes first.
            let _ = shell.kill().await;
        }
    }
}
