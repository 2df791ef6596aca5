//! One process, in a container or as a plain child.

use std::io;
use std::os::unix::process::ExitStatusExt as _;
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, watch};

use crate::cleaner::Cleaner;

/// The exit code after SIGKILL, which is also how a process ends whose container has gone.
const KILLED: i32 = 137;

/// Dropping it kills its process group.
pub struct Process {
    signals: mpsc::UnboundedSender<Signal>,
    exit_code: watch::Receiver<Option<i32>>,
}

/// A plain child's process group, which is killed when this is dropped.
struct Group(Pid, Arc<Cleaner>);

impl Drop for Group {
    fn drop(&mut self) {
        _ = kill_process_group(self.0, Signal::KILL);
        self.1.remove(self.0);
    }
}

impl Process {
    /// To the process itself, and not to its children.
    pub fn signal(&self, signal: Signal) {
        _ = self.signals.send(signal);
    }

    /// Its exit code, or 128 and the number of the signal that ended it.
    pub async fn wait(&self) -> i32 {
        let mut exit_code = self.exit_code.clone();
        exit_code.wait_for(Option::is_some).await.ok().and_then(|code| *code).unwrap_or(KILLED)
    }

    fn tended_by<F>(tend: impl FnOnce(mpsc::UnboundedReceiver<Signal>) -> F) -> Process
    where
        F: Future<Output = Option<i32>> + Send + 'static,
    {
        let (signals, received) = mpsc::unbounded_channel();
        let (sender, exit_code) = watch::channel(None);
        let tending = tend(received);
        tokio::spawn(async move { sender.send_replace(tending.await) });
        Process { signals, exit_code }
    }

    /// Signals go to the container's first process as bytes, and the exit code comes back as one.
    pub(crate) fn isolated(mut socket: UnixStream) -> Process {
        Process::tended_by(|mut signals| async move {
            loop {
                tokio::select! {
                    code = socket.read_u8() => return code.ok().map(i32::from),
                    signal = signals.recv() => drop(socket.write_u8(signal?.as_raw() as u8).await),
                }
            }
        })
    }

    pub(crate) fn plain(command: std::process::Command, cleaner: Arc<Cleaner>) -> io::Result<Process> {
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("nothing has waited for it yet");
        let group = Group(id, cleaner);
        group.1.add(id)?;
        Ok(Process::tended_by(|mut signals| async move {
            let _group = group;
            let status = loop {
                tokio::select! {
                    status = child.wait() => break status.ok()?,
                    signal = signals.recv() => { _ = kill_process(id, signal?); }
                }
            };
            status.code().or(status.signal().map(|signal| 128 + signal))
        }))
    }
}
