//! Calls from the owner to a helper.
//!
//! Each call has a socket of its own, which is sent over the helper's standard input with the call's other
//! descriptors. On it go a line of JSON, and back one byte: success, perhaps with a descriptor, or failure and its text.

use std::io::{self, IoSlice, IoSliceMut, Write as _};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use coracle_object::{Value, json};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};

pub const SUCCESS: u8 = 0;
/// The call's own socket, and a process's three streams.
const MOST_DESCRIPTORS: usize = 4;

#[cfg(target_os = "linux")]
const RECEIVING: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const RECEIVING: RecvFlags = RecvFlags::empty();

pub fn send(socket: impl AsFd, byte: u8, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        attached.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    retry_on_intr(|| sendmsg(&socket, &[IoSlice::new(&[byte])], &mut attached, SendFlags::empty()))?;
    Ok(())
}

pub fn receive(socket: impl AsFd) -> io::Result<(u8, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let received = retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(&mut byte)], &mut attached, RECEIVING))?;
    if received.bytes == 0 {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the helper process has ended"));
    }
    let mut descriptors = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    descriptors.iter().try_for_each(|descriptor| fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
    Ok((byte[0], descriptors))
}

/// The owner's end of a helper's standard input.
pub struct Channel(UnixStream);

pub struct Answer {
    /// The call's socket, on which a process's signals and exit code go.
    pub socket: tokio::net::UnixStream,
    pub descriptor: Option<OwnedFd>,
}

impl Channel {
    /// With the helper's end.
    pub fn new() -> io::Result<(Channel, OwnedFd)> {
        let (ours, theirs) = UnixStream::pair()?;
        Ok((Channel(ours), theirs.into()))
    }

    pub async fn call(&self, request: &Value, descriptors: &[BorrowedFd<'_>]) -> io::Result<Answer> {
        let (mut ours, theirs) = UnixStream::pair()?;
        let line = [json::to_vec(request), vec![b'\n']].concat();
        ours.set_nonblocking(true)?;
        // What fits goes first, so that the node never waits for a task whose thread is waiting for the node to end.
        let written = ours.write(&line)?;
        send(&self.0, SUCCESS, &[&[theirs.as_fd()], descriptors].concat())?;
        drop(theirs);
        let mut socket = tokio::net::UnixStream::from_std(ours)?;
        socket.write_all(&line[written..]).await?;
        let (outcome, mut received) = socket.async_io(Interest::READABLE, || receive(&socket)).await?;
        if outcome != SUCCESS {
            let mut problem = String::new();
            socket.read_to_string(&mut problem).await?;
            return Err(io::Error::other(problem));
        }
        Ok(Answer { socket, descriptor: received.pop() })
    }

    /// For a call that gives a descriptor.
    pub async fn fetch(&self, request: &Value, descriptors: &[BorrowedFd<'_>]) -> io::Result<OwnedFd> {
        let answer = self.call(request, descriptors).await?;
        answer.descriptor.ok_or_else(|| io::Error::other("too many open files; raise `ulimit -n`"))
    }

    /// Ends the helper.
    pub fn close(&self) {
        _ = self.0.shutdown(Shutdown::Both);
    }
}
