//! A shell that kills plain processes and removes the private folder once its input ends, as it does after `kill -9`.

use std::collections::BTreeSet;
use std::io::{self, Write as _};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;
use rustix::process::Pid;

/// Each line lists all the process groups there are. A process that is dying may write one more file.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
for try in 1 2 3 4 5; do
    rm -rf -- "$1" && exit
    chmod -R u+rwx "$1"
    [ "$try" = 1 ] || sleep 1
done
"#;

pub struct Cleaner {
    pub folder: PathBuf,
    state: Mutex<State>,
}

struct State {
    shell: Child,
    groups: BTreeSet<i32>,
}

impl Cleaner {
    pub fn start() -> io::Result<Cleaner> {
        let mut builder = tempfile::Builder::new();
        let made = builder.prefix("coracle-programs-").permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
        let folder = made.path().canonicalize()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "coracle-cleanup"]).arg(&folder).process_group(0);
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        _ = made.keep();
        Ok(Cleaner { folder, state: Mutex::new(State { shell, groups: BTreeSet::new() }) })
    }

    pub fn add(&self, group: Pid) -> io::Result<()> {
        let mut state = self.state.lock();
        state.groups.insert(group.as_raw_pid());
        state.tell_shell()
    }

    pub fn remove(&self, group: Pid) {
        let mut state = self.state.lock();
        state.groups.remove(&group.as_raw_pid());
        _ = state.tell_shell();
    }

    pub fn groups(&self) -> Vec<u32> {
        self.state.lock().groups.iter().map(|group| group.cast_unsigned()).collect()
    }

    /// Returns once all is gone.
    pub fn finish(&self) {
        // Waiting closes its input.
        _ = self.state.lock().shell.wait();
    }
}

impl State {
    fn tell_shell(&mut self) -> io::Result<()> {
        let groups: Vec<_> = self.groups.iter().map(i32::to_string).collect();
        let input = self.shell.stdin.as_mut().ok_or_else(crate::sandbox::closed)?;
        input.write_all(format!("{}\n", groups.join(" ")).as_bytes())
    }
}
