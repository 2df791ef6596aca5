//! User namespaces. A helper is root in the node's, so that it may mount and route. A container then enters one more,
//! in which its processes have the owner's ids again and no rights over either.

use std::fs;
use std::io;

use nix::sched::{CloneFlags, unshare};

use super::During;

#[derive(Clone, Copy)]
pub struct Ids {
    pub user: u32,
    pub group: u32,
}

impl Ids {
    pub const ROOT: Ids = Ids { user: 0, group: 0 };

    pub fn own() -> Ids {
        Ids { user: rustix::process::geteuid().as_raw(), group: rustix::process::getegid().as_raw() }
    }
}

/// Enters a new user namespace, in which this process has the ids `inside`.
pub fn enter(inside: Ids) -> io::Result<()> {
    let outside = Ids::own();
    unshare(CloneFlags::CLONE_NEWUSER).during("cannot make a user namespace")?;
    let write = |file: &str, text: &str| fs::write(file, text).during(format_args!("cannot write {file}"));
    write("/proc/self/setgroups", "deny")?;
    write("/proc/self/uid_map", &format!("{} {} 1", inside.user, outside.user))?;
    write("/proc/self/gid_map", &format!("{} {} 1", inside.group, outside.group))
}
