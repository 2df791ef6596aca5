//! A container's files: the host's, with mounts at paths that the host need not have.
//!
//! Nothing is ever made on the host. Where a folder lacks an entry, it is covered by an empty one in memory, into which
//! each of its own entries is mounted again. The root is always such a folder.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use coracle_object::Value;
use nix::sched::{CloneFlags, unshare};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change, mount_remount};
use rustix::process::pivot_root;
use rustix::system::sethostname;

use super::During;
use crate::HOST_ROOT;

#[derive(Default)]
struct Root {
    /// Folders whose own entries are not the host's.
    private: Vec<PathBuf>,
    /// Where the layout's mounts are. All that is under them is the container's to change.
    mounted: Vec<PathBuf>,
}

pub fn lay_out(layout: &Value) -> io::Result<()> {
    unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWUTS).during("cannot make a mount namespace")?;
    if !layout["hostname"].is_zero() {
        sethostname(layout["hostname"].str().as_bytes()).during("cannot set the host name")?;
    }
    let mut root = Root::enter(Path::new(layout["folder"].str())).during("cannot make a root folder")?;
    let mut mounts: Vec<_> = layout["mounts"].items().iter().collect();
    mounts.sort_by_key(|mount| Path::new(mount["target"].str()).components().count());
    for mount in &mounts {
        let target = mount["target"].str();
        root.mount(mount["source"].str(), Path::new(target)).during(format_args!("cannot mount {target:?}"))?;
    }
    if let Some(directory) = layout["directory"].as_str() {
        root.make(Path::new(directory), true).during(format_args!("cannot make {directory:?}"))?;
    }
    // Only now, since one mount may need a place inside another.
    for (_, target) in mounts.iter().zip(&root.mounted).filter(|(mount, _)| mount["readOnly"].bool()) {
        make_read_only(target).during(format_args!("cannot make {target:?} read-only"))?;
    }
    Ok(())
}

fn mount_empty_folder(at: &Path) -> io::Result<()> {
    Ok(mount("tmpfs", at, "tmpfs", MountFlags::empty(), c"mode=755")?)
}

fn make_place(at: &Path, is_folder: bool) -> io::Result<()> {
    if is_folder { fs::create_dir(at) } else { File::create(at).map(drop) }
}

/// What cannot be read, or goes away meanwhile, is left out.
fn mount_entries(from: &Path, into: &Path) {
    let mount_entry = |entry: fs::DirEntry| {
        let (kind, place) = (entry.file_type()?, into.join(entry.file_name()));
        if kind.is_symlink() {
            return symlink(fs::read_link(entry.path())?, place);
        }
        make_place(&place, kind.is_dir())?;
        Ok(mount_bind_recursive(entry.path(), place)?)
    };
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        _ = mount_entry(entry);
    }
}

/// A user namespace may not clear a flag that the host has set.
fn make_read_only(target: &Path) -> io::Result<()> {
    let present = statvfs(target)?.f_flag;
    let mut flags = MountFlags::BIND | MountFlags::RDONLY;
    flags.set(MountFlags::NOSUID, present.contains(StatVfsMountFlags::NOSUID));
    flags.set(MountFlags::NODEV, present.contains(StatVfsMountFlags::NODEV));
    flags.set(MountFlags::NOEXEC, present.contains(StatVfsMountFlags::NOEXEC));
    Ok(mount_remount(target, flags, "")?)
}

impl Root {
    fn enter(folder: &Path) -> io::Result<Root> {
        mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        mount_empty_folder(folder)?;
        let host = folder.join(HOST_ROOT.trim_start_matches('/'));
        fs::create_dir(&host)?;
        pivot_root(folder, host)?;
        std::env::set_current_dir("/")?;
        mount_entries(Path::new(HOST_ROOT), Path::new("/"));
        // Refused where parts of the host's are masked, as in Docker. The host's then stays.
        _ = mount("proc", "/proc", "proc", MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC, None);
        Ok(Root { private: vec!["/".into()], ..Root::default() })
    }

    fn mount(&mut self, source: &str, target: &Path) -> io::Result<()> {
        let source = PathBuf::from(format!("{HOST_ROOT}{source}"));
        let target = self.make(target, source.is_dir())?;
        if target == Path::new("/") {
            return Err(io::Error::other("it is the root"));
        }
        mount_bind_recursive(source, &target)?;
        self.mounted.push(target);
        Ok(())
    }

    /// Makes the path if it is missing, and gives it without links.
    fn make(&mut self, path: &Path, is_folder: bool) -> io::Result<PathBuf> {
        if let Ok(found) = path.canonicalize() {
            return Ok(found);
        }
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let parent = self.make(parent, true)?;
        if !self.private.contains(&parent) && !self.mounted.iter().any(|mount| parent.starts_with(mount)) {
            self.cover(&parent)?;
        }
        let place = parent.join(name);
        if place.is_symlink() {
            fs::remove_file(&place)?;
        }
        make_place(&place, is_folder)?;
        self.private.push(place.clone());
        Ok(place)
    }

    fn cover(&mut self, folder: &Path) -> io::Result<()> {
        // The descriptor still leads under the cover, and to the mounts that were made there.
        let covered = File::open(folder);
        mount_empty_folder(folder)?;
        if let Ok(covered) = covered {
            mount_entries(Path::new(&format!("{HOST_ROOT}/proc/self/fd/{}", covered.as_raw_fd())), folder);
        }
        self.private.push(folder.to_owned());
        Ok(())
    }
}
