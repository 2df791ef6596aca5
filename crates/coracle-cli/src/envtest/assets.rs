//! Filling a folder with the programs that a harness looks for.

use std::ffi::OsString;
use std::io::{self, Write as _};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::path::{Path, PathBuf};

use clap::Args;

use coracle_release::Version;

use super::{Failure, NAMES, suite};
use crate::releases;
use crate::run::Signals;

/// It lies beside the stand-ins, if the folder was filled for one release.
const VERSION_FILE: &str = "kubernetes-version";

const HELP: &str = "The programs read these variables when a suite starts them:
  CORACLE_KUBERNETES_VERSION  the release to answer as, in place of --kubernetes-version
  CORACLE_CONTROLLERS         none (the default), ownership, all, or a list as for `coracle up --controllers`
  CORACLE_NODES               how many simulated nodes to run; 0 by default
  CORACLE_PROGRAMS            IMAGE=PATH for each image to really run, with commas; then the defaults are all and 1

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

    /// The Kubernetes release to answer as, such as 1.36. Given several with commas, the command runs once for each
    /// [default: $CORACLE_KUBERNETES_VERSION, or 1.34]
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<String>,

    /// The program that runs the suite, and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Envtest {
    pub async fn run(self) -> Result<(), Failure> {
        let Some(folder) = self.folder else {
            let (versions, mut signals) = (releases::chosen(self.kubernetes_version)?, Signals::listen()?);
            let run_suite = async |version| suite::run(&self.command, version, &mut signals).await;
            std::process::exit(releases::run_each(&versions, run_suite).await?)
        };
        let version = self.kubernetes_version.map(|text| text.parse::<Version>()).transpose();
        let folder = fill(&folder, version.map_err(|problem| format!("invalid --kubernetes-version: {problem}"))?)
            .map_err(|error| format!("cannot fill {}: {error}; choose another folder", folder.display()))?;
        Ok(io::stdout().write_all(&[folder.as_os_str().as_bytes(), b"\n"].concat())?)
    }
}

/// The release that the folder of this stand-in was filled for.
pub(super) fn chosen_version() -> Option<String> {
    std::fs::read_to_string(Path::new(&std::env::args_os().next()?).with_file_name(VERSION_FILE)).ok()
}

/// Returns an absolute path, since `go test` runs each package in its own folder.
pub(super) fn fill(folder: &Path, version: Option<Version>) -> io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let (folder, own) = (folder.canonicalize()?, std::env::current_exe()?.canonicalize()?);
    let is_no_link = |name: &&str| folder.join(name).symlink_metadata().is_ok_and(|found| !found.is_symlink());
    if let Some(name) = NAMES.into_iter().find(is_no_link) {
        return Err(io::Error::other(format!("it has a {name} of its own, which would be lost")));
    }
    for name in NAMES {
        link(&own, &folder, name)?;
    }
    match (version, folder.join(VERSION_FILE)) {
        (Some(version), file) => std::fs::write(file, format!("{version}\n"))?,
        (None, file) if file.exists() => std::fs::remove_file(file)?,
        (None, _) => {}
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
