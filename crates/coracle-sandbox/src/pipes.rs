//! A process's standard streams: pipes, or a terminal.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags, open};
use rustix::io::{FdFlags, fcntl_setfd, ioctl_fionbio};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use tokio::net::unix::pipe::{Receiver, Sender};

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    None,
    Pipe,
    Terminal,
}

/// The owner's ends. A terminal's output all comes as `stdout`, and ends with an error.
pub struct Pipes {
    pub stdin: Option<Sender>,
    pub stdout: Receiver,
    pub stderr: Option<Receiver>,
    pub terminal: Option<Terminal>,
}

pub struct Terminal(OwnedFd);

impl Terminal {
    pub fn resize(&self, columns: u16, rows: u16) {
        _ = tcsetwinsize(&self.0, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 });
    }
}

impl Pipes {
    /// With the process's ends.
    pub(crate) fn open(input: Input) -> io::Result<(Pipes, [OwnedFd; 3])> {
        let (stdin, their_stdin) = match input {
            Input::Terminal => return Pipes::of_terminal(),
            Input::None => (None, File::open("/dev/null")?.into()),
            Input::Pipe => {
                let (reader, writer) = io::pipe()?;
                (Some(Sender::from_owned_fd(writer.into())?), reader.into())
            }
        };
        let (stdout, their_stdout) = output()?;
        let (stderr, their_stderr) = output()?;
        Ok((Pipes { stdin, stdout, stderr: Some(stderr), terminal: None }, [their_stdin, their_stdout, their_stderr]))
    }

    fn of_terminal() -> io::Result<(Pipes, [OwnedFd; 3])> {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
        grantpt(&ours)?;
        unlockpt(&ours)?;
        let theirs = open(ptsname(&ours, Vec::new())?, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        ioctl_fionbio(&ours, true)?;
        let pipes = Pipes {
            stdin: Some(Sender::from_owned_fd_unchecked(ours.try_clone()?)?),
            stdout: Receiver::from_owned_fd_unchecked(ours.try_clone()?)?,
            stderr: None,
            terminal: Some(Terminal(ours)),
        };
        Ok((pipes, [theirs.try_clone()?, theirs.try_clone()?, theirs]))
    }
}

fn output() -> io::Result<(Receiver, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((Receiver::from_owned_fd(reader.into())?, writer.into()))
}
