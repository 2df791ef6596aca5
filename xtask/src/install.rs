//! The programs that Coracle is tested with, installed on first use into a cache of the project's own.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use coracle_release::{Evidence, Version};

use crate::shell;

/// The release that Coracle answers as by default.
pub const CURRENT: &str = "1.34.3";
/// The last minor release that can serve the old workload versions.
pub const LEGACY: &str = "1.17.5";

/// The patch version that Coracle reports, which is the one that it is checked against.
pub fn real_server(version: Version) -> Result<String> {
    ensure!(version.evidence() == Evidence::RealServer, "no real server of Kubernetes {version} can be installed");
    Ok(version.git_version().trim_start_matches('v').trim_end_matches("+coracle").to_owned())
}

/// The folder with `kube-apiserver`, `kube-controller-manager` and `kube-scheduler`.
pub fn servers(version: &str) -> Result<PathBuf> {
    conda("kubernetes-server", version)
}

pub fn kubectl(version: &str) -> Result<PathBuf> {
    Ok(conda("kubernetes-client", version)?.join("kubectl"))
}

pub fn helm() -> Result<PathBuf> {
    Ok(conda("kubernetes-helm", "4.2.0")?.join("helm"))
}

/// It comes from the system.
pub fn chromium() -> Result<PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let names = ["chromium", "chromium-browser", "google-chrome"].into_iter();
    let on_path = names.flat_map(|name| folders.iter().map(move |folder| folder.join(name))).find(|it| it.is_file());
    env::var_os("CHROMIUM").map(PathBuf::from).or(on_path).context("install Chromium, or name a browser in CHROMIUM")
}

/// A Python that has these requirements, given with spaces between.
pub fn python_with(requirements: &str) -> Result<PathBuf> {
    let create = |folder: &Path| {
        shell::output(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        shell::output(Command::new(folder.join("bin/pip")).args(["install", "--quiet"]).args(requirements.split(' ')))
            .map(drop)
    };
    Ok(once(&format!("python-{}", requirements.replace("==", "-").replace(' ', "-")), create)?.join("bin/python"))
}

/// Upstream serves streaming lists only over etcd 3.5 or later, which conda-forge does not have everywhere.
pub fn etcd() -> Result<PathBuf> {
    if let Some(chosen) = env::var_os("ETCD") {
        return Ok(chosen.into());
    }
    let build = |folder: &Path| {
        let go = |arguments: &[&str]| shell::output(Command::new("go").args(arguments).current_dir(folder));
        fs::create_dir_all(folder)?;
        go(&["mod", "init", "etcd"])?;
        go(&["get", "go.etcd.io/etcd/server/v3@v3.6.4"])?;
        go(&["build", "-o", "etcd", "go.etcd.io/etcd/server/v3"]).map(drop)
    };
    Ok(once("etcd-3.6.4", build).context("cannot build etcd; ETCD may name one that is installed")?.join("etcd"))
}

/// The `bin` folder of a conda-forge package.
pub fn conda(package: &str, version: &str) -> Result<PathBuf> {
    let create = |prefix: &Path| {
        let mut command = Command::new("micromamba");
        command.args(["create", "--quiet", "--yes", "--override-channels", "--channel=conda-forge", "--prefix"]);
        shell::output(command.arg(prefix).arg(format!("{package}={version}"))).map(drop)
    };
    Ok(once(&format!("{package}-{version}"), create)?.join("bin"))
}

/// A folder of the cache, which `install` makes unless an earlier run finished doing so.
pub fn once(name: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = cache()?;
    fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;
    let folder = cache.join(name);
    let finished = folder.join(".installed");
    if !finished.exists() {
        eprintln!("installing {name} into {}", cache.display());
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        install(&folder).with_context(|| format!("cannot install {name}"))?;
        File::create(finished)?;
    }
    Ok(folder)
}

fn cache() -> Result<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let base = chosen.or_else(|| Some(env::home_dir()?.join(".cache"))).context("set HOME or XDG_CACHE_HOME")?;
    Ok(base.join("coracle-xtask"))
}
