//! The `coracle` binary as a helper: the node, a container's first process, or the step into a terminal's session.

#[cfg(target_os = "linux")]
mod init;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod netlink;
#[cfg(target_os = "linux")]
mod node;
#[cfg(target_os = "linux")]
mod users;

use std::fmt::Display;
use std::io::{self, BufRead as _, BufReader, Write as _};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::Command;

use coracle_object::{Value, json};
use rustix::process::{ioctl_tiocsctty, setsid};

use crate::channel::{self, SUCCESS};

/// The number is the version of the calls. A binary that does not know it exits at once.
const FLAG: &str = "--sandbox-helper-1";

/// Does not return if this process was started as a helper. It must be called before there are threads.
pub fn act_as_helper_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != FLAG) {
        return;
    }
    let arguments: Vec<_> = arguments.map(|argument| argument.to_string_lossy().into_owned()).collect();
    let outcome = match arguments.split_first().map(|(role, rest)| (role.as_str(), rest)) {
        #[cfg(target_os = "linux")]
        Some(("node", _)) => node::serve(),
        #[cfg(target_os = "linux")]
        Some(("init", ids)) => init::serve(ids),
        Some(("terminal", [program, arguments @ ..])) => run_in_terminal(program, arguments),
        _ => Call::next().map(|call| call.answer(Err(io::Error::other("only Linux has them")))),
    };
    if let Err(error) = &outcome {
        eprintln!("{error}");
    }
    std::process::exit(if outcome.is_ok() { 0 } else { 126 });
}

pub(crate) fn command(helper: &Path, role: &str) -> Command {
    let mut command = Command::new(helper);
    command.arg0("coracle").args([FLAG, role]).env_clear();
    command
}

/// What [`Container::spawn`](crate::Container::spawn) asks for, as the leader of a new process group.
pub(crate) fn requested_command(request: &Value, streams: [OwnedFd; 3], helper: Option<&Path>) -> io::Result<Command> {
    let mut words = request["words"].strings();
    let mut command = match helper.filter(|_| request["terminal"].bool()) {
        Some(helper) => command(helper, "terminal"),
        None => {
            let mut command = Command::new(words.next().ok_or_else(|| io::Error::other("no command was given"))?);
            command.process_group(0).env_clear();
            command
        }
    };
    let [stdin, stdout, stderr] = streams;
    command.args(words).current_dir(request["directory"].str());
    command.envs(request["variables"].items().iter().map(|pair| (pair[0].str(), pair[1].str())));
    command.stdin(stdin).stdout(stdout).stderr(stderr);
    Ok(command)
}

/// Only the leader of a session can take a terminal, which Ctrl-C and job control need.
fn run_in_terminal(program: &str, arguments: &[String]) -> io::Result<()> {
    setsid()?;
    ioctl_tiocsctty(io::stdin())?;
    Err(Command::new(program).args(arguments).exec()).during(format_args!("cannot run {program:?}"))
}

/// Says what was being done when an error came.
trait During<T> {
    fn during(self, what: impl Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> During<T> for Result<T, E> {
    fn during(self, what: impl Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("{what}: {}", error.into())))
    }
}

/// The helper's side of a call.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
struct Call {
    socket: UnixStream,
    request: Value,
    descriptors: Vec<OwnedFd>,
}

impl Call {
    /// Fails once the owner has gone.
    fn next() -> io::Result<Call> {
        loop {
            let (_, descriptors) = channel::receive(io::stdin())?;
            // A caller may give up half way.
            if let Some(call) = Call::read(descriptors) {
                return Ok(call);
            }
        }
    }

    /// The caller sends nothing more until it has the answer, so the buffer takes nothing that comes later.
    fn read(descriptors: Vec<OwnedFd>) -> Option<Call> {
        let mut descriptors = descriptors.into_iter();
        let socket = UnixStream::from(descriptors.next()?);
        let mut line = Vec::new();
        BufReader::new(&socket).read_until(b'\n', &mut line).ok()?;
        Some(Call { socket, request: json::from_slice(&line).ok()?, descriptors: descriptors.collect() })
    }

    fn answer(&self, outcome: io::Result<Option<OwnedFd>>) {
        _ = match outcome {
            Ok(descriptor) => channel::send(&self.socket, SUCCESS, descriptor.as_ref().map(AsFd::as_fd).as_slice()),
            Err(error) => (&self.socket).write_all(format!("!{error}").as_bytes()),
        };
    }
}
