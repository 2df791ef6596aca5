//! The first process of a container. Its first call makes the mounts, and each later one spawns a process. When it
//! exits, the kernel kills all the others.

use std::collections::HashMap;
use std::io::{self, Read as _, Write as _};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::LazyLock;
use std::thread;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals;

use super::users::{self, Ids};
use super::{Call, mounts, requested_command};

/// The socket of each process that has not been reaped. It is locked while spawning, so that no exit is missed.
static RUNNING: LazyLock<Mutex<HashMap<Pid, UnixStream>>> = LazyLock::new(Mutex::default);

/// `ids` are the owner's user and group, if the node is in a user namespace.
pub fn serve(ids: &[String]) -> io::Result<()> {
    let first = Call::next()?;
    let prepared = prepare(&first, ids);
    let is_prepared = prepared.is_ok();
    first.answer(prepared.map(|()| None));
    drop(first);
    while is_prepared && let Ok(mut call) = Call::next() {
        match spawn(&mut call) {
            Ok(process) => _ = thread::Builder::new().spawn(move || pass_signals_on(&call.socket, process)),
            Err(error) => call.answer(Err(error)),
        }
    }
    Ok(())
}

fn prepare(call: &Call, ids: &[String]) -> io::Result<()> {
    mounts::lay_out(&call.request)?;
    if let [user, group] = ids {
        let number = |id: &String| id.parse().map_err(io::Error::other);
        users::enter(Ids { user: number(user)?, group: number(group)? })?;
    }
    let mut exits = Signals::new([SIGCHLD])?;
    thread::Builder::new().spawn(move || exits.forever().for_each(|_| reap()))?;
    Ok(())
}

fn spawn(call: &mut Call) -> io::Result<Pid> {
    let streams = std::mem::take(&mut call.descriptors).try_into();
    let streams = streams.map_err(|_| io::Error::other("too many open files"))?;
    let mut command = requested_command(&call.request, streams, Some(Path::new("/proc/self/exe")))?;
    let socket = call.socket.try_clone()?;
    let mut running = RUNNING.lock();
    let process = Pid::from_child(&command.spawn()?);
    running.insert(process, socket);
    call.answer(Ok(None));
    Ok(process)
}

fn pass_signals_on(mut socket: &UnixStream, process: Pid) {
    let mut number = [0];
    loop {
        let signal = socket.read_exact(&mut number).ok().and_then(|()| Signal::from_named_raw(number[0].into()));
        let running = RUNNING.lock();
        if !running.contains_key(&process) {
            return;
        }
        let Some(signal) = signal else {
            _ = kill_process_group(process, Signal::KILL);
            return;
        };
        _ = kill_process(process, signal);
    }
}

fn reap() {
    let mut running = RUNNING.lock();
    while let Ok(Some((process, status))) = wait(WaitOptions::NOHANG) {
        let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
        if let Some((mut socket, code)) = running.remove(&process).zip(code) {
            _ = socket.write_all(&[code as u8]);
        }
    }
}
