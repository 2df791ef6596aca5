//! Standing between a command and whoever started it, so that neither notices.

use std::io;
use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Origin;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::kill_cleanup::{KillCleanup, Kubeconfig};

/// The signals to pass on. Unlike Tokio's, these say who sent them.
pub struct Signals(UnboundedReceiver<Origin>);

impl Signals {
    pub fn listen() -> io::Result<Signals> {
        let mut signals = SignalsInfo::<WithOrigin>::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
        let (sender, receiver) = unbounded_channel();
        std::thread::spawn(move || signals.forever().try_for_each(|origin| sender.send(origin)));
        Ok(Signals(receiver))
    }

    pub async fn next(&mut self) -> Origin {
        self.0.recv().await.expect("the sending thread lives as long as the receiver")
    }
}

/// Runs the command to its end, and gives the exit code that a shell would.
pub async fn supervise(
    mut command: Command,
    signals: &mut Signals,
    scratch: Option<&Path>,
    kubeconfig: Option<Kubeconfig<'_>>,
) -> io::Result<i32> {
    // Under a terminal the command stays in our process group, so that it can read there and be suspended with us.
    // Elsewhere it gets a group of its own, so that a signal reaches its children too.
    let has_terminal = std::fs::File::open("/dev/tty").is_ok();
    if !has_terminal {
        command.process_group(0);
    }
    let mut kill_cleanup = KillCleanup::start(scratch, kubeconfig);
    let program = command.get_program().to_owned();
    let mut child = match tokio::process::Command::from(command).spawn() {
        Ok(child) => child,
        Err(error) => {
            let (code, advice) = match error.kind() {
                io::ErrorKind::NotFound => (127, "check its name, and PATH"),
                _ => (126, "check that it is a program, and executable"),
            };
            eprintln!("error: cannot run {program:?}: {error}; {advice}");
            kill_cleanup.dismiss().await;
            return Ok(code);
        }
    };
    // Only now, so that the command keeps the limit that it was given.
    crate::open_files::raise_limit();
    let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("nothing has waited for it yet");
    let send = |signal| if has_terminal { kill_process(id, signal) } else { kill_process_group(id, signal) };
    kill_cleanup.instruct(&format!("{}{id}", if has_terminal { "" } else { "-" })).await;

    let status = loop {
        tokio::select! {
            status = child.wait() => break status?,
            origin = signals.next() => {
                // A key such as Ctrl-C has reached the command already, and many take a second one as "stop at once".
                let is_typed = has_terminal && origin.process.is_none() && [SIGINT, SIGQUIT].contains(&origin.signal);
                if !is_typed && let Some(signal) = Signal::from_named_raw(origin.signal) {
                    let _ = send(signal);
                }
            }
        }
    };
    if !has_terminal {
        // What it left running in the background has no cluster any more.
        let _ = send(Signal::TERM);
    }
    kill_cleanup.dismiss().await;
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}
