//! What a node runs: Kubernetes' own programs and CoreDNS from conda-forge, and the rest from Debian.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::install::{self, CURRENT};
use crate::shell;

const PACKAGES: [&str; 7] =
    ["busybox-static", "conntrack", "containerd", "containernetworking-plugins", "iproute2", "iptables", "runc"];

pub struct Programs {
    /// Has a `usr` to lay over the host's.
    pub packages: PathBuf,
    /// Has `kubelet` and `kube-proxy`.
    pub node: PathBuf,
    pub kubectl: PathBuf,
    pub coredns: PathBuf,
}

/// One of the node's scripts or configuration files.
pub fn file(name: &str) -> PathBuf {
    shell::root().join("interop/node").join(name)
}

impl Programs {
    pub fn install() -> Result<Programs> {
        Ok(Programs {
            packages: install::once("node-packages-1", unpack)
                .context("this needs Debian's apt-get, after `apt-get update`")?,
            node: install::conda("kubernetes-node", CURRENT)?,
            kubectl: install::kubectl(CURRENT)?,
            coredns: install::conda("coredns", "1.8.4")?.join("coredns"),
        })
    }
}

/// Installing them would start services on the host.
fn unpack(folder: &Path) -> Result<()> {
    let archives = folder.join("archives");
    fs::create_dir_all(archives.join("partial"))?;
    let mut download = Command::new("apt-get");
    download.args(["install", "--yes", "--download-only", "--reinstall", "--no-install-recommends", "--option"]);
    shell::output(download.arg(format!("Dir::Cache::archives={}", archives.display())).args(PACKAGES))?;
    for archive in fs::read_dir(&archives)? {
        let archive = archive?.path();
        if archive.extension().is_some_and(|extension| extension == "deb") {
            shell::output(Command::new("dpkg").arg("--extract").arg(archive).arg(folder))?;
        }
    }
    fs::remove_dir_all(archives)?;
    // On the host these are links into /usr. Where a file is in both places, the one in /usr is a link back.
    for outside in ["bin", "sbin", "lib"].map(|name| folder.join(name)).into_iter().filter(|path| path.is_dir()) {
        shell::output(
            Command::new("cp").args(["--archive", "--remove-destination"]).arg(outside).arg(folder.join("usr")),
        )?;
    }
    for name in ["iptables", "ip6tables"]
        .into_iter()
        .flat_map(|tool| ["", "-save", "-restore"].map(|part| format!("{tool}{part}")))
    {
        symlink("xtables-nft-multi", folder.join("usr/sbin").join(name))?;
    }
    Ok(())
}
