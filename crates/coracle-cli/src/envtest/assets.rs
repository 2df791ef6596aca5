//! Filling a folder with the programs that a harness looks for.

use std::ffi::OsString;
use std::io::{self, Write as _};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::path::{Path, PathBuf};

use clap::Args;

use super::{Failure, NAMES, suite};

const HELP: &str = "The programs read these variables when a suite starts them:
  CORACLE_CONTROLLERS  none (the default), ownership, all, or a list as for `coracle up --controllers`
  CORACLE_NODES        how many simulated nodes to run; 0 by default

With a command, it says afterwards how many API servers were Coracle, and fails if none was.

Examples:
  coracle envtest -- make test
  KUBEBUILDER_ASSETS=$(coracle envtest bin/coracle) go test ./...
  CORACLE_CONTROLLERS=ownership KUBEBUILDER_ASSETS=$(coracle envtest bin/coracle) go test ./...";

/// Run an envtest suite on Coracle; or fill a folder with a kube-apiserver and an etcd for one, and print its path
#[derive(Args)]
#[command(after_help = HELP)]
pub struct Envtest {
    /// The folder, which is created if need be. It gets kubectl too, if PATH has one
    #[arg(value_name = "DIR", required_unless_present = "command", conflicts_with = "command")]
    folder: Option<PathBuf>,

    /// The program that runs the suite, and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Envtest {
    pub async fn run(self) -> Result<(), Failure> {
        let Some(folder) = self.folder else { std::process::exit(suite::run(&self.command).await?) };
        let folder = fill(&folder)
            .map_err(|error| format!("cannot fill {}: {error}; choose another folder", folder.display()))?;
        Ok(io::stdout().write_all(&[folder.as_os_str().as_bytes(), b"\n"].concat())?)
    }
}

/// Returns an absolute path, since `go test` runs each package in its own folder.
pub(super) fn fill(folder: &Path) -> io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let (folder, own) = (folder.canonicalize()?, std::env::current_exe()?.canonicalize()?);
    let is_no_link = |name: &&str| folder.join(name).symlink_metadata().is_ok_and(|found| !found.is_symlink());
    if let Some(name) = NAMES.into_iter().find(is_no_link) {
        return Err(io::Error::other(format!("it has a {name} of its own, which would be lost")));
    }
    for name in NAMES {
        link(&own, &folder, name)?;
    }
    match kubectl_outside(&folder) {
        Some(kubectl) if !is_no_link(&"kubectl") => link(&kubectl, &folder, "kubectl")?,
        None if !folder.join("kubectl").exists() => {
            tracing::warn!("PATH has no kubectl; only a suite that runs it will miss it");
        }
        _ => {}
    }
    Ok(folder)
}

/// By renaming, so that a suite that is starting, or another run of this command, never finds the name missing.
fn link(target: &Path, folder: &Path, name: &str) -> io::Result<()> {
    let made = tempfile::Builder::new().make_in(folder, |scratch| symlink(target, scratch))?;
    made.persist(folder.join(name)).map_err(|failure| failure.error)
}

fn kubectl_outside(folder: &Path) -> Option<PathBuf> {
    let is_program =
        |file: &PathBuf| file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0);
    let path = std::env::var_os("PATH")?;
    let others = std::env::split_paths(&path).filter_map(|other| other.canonicalize().ok());
    others.filter(|other| other != folder).map(|other| other.join("kubectl")).find(is_program)
}
