//! Several streams over one upgraded connection, whether that speaks SPDY or WebSocket.

use std::time::Duration;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::{CONNECTION, HeaderName, HeaderValue, UPGRADE};
use tokio::sync::mpsc::{self, Receiver, Sender, UnboundedReceiver, UnboundedSender};

use super::{Request, Response, spdy, text, websocket};

/// How long the client has to hang up. Going first could reset what it has yet to read.
const PARTING_TIME: Duration = Duration::from_secs(30);
const QUEUED_PIECES: usize = 16;

/// What a stream is for, as SPDY's headers tell it.
#[derive(Clone, Default)]
pub struct Purpose {
    /// Such as `stdout`, `data` or `error`.
    pub kind: String,
    pub port: u16,
    /// Pairs the two streams of a forwarded connection.
    pub request: String,
}

pub struct Stream {
    pub purpose: Purpose,
    pub input: Receiver<Bytes>,
    pub output: Output,
}

/// All streams share one queue, so that an exit code cannot overtake the output before it.
pub struct Output {
    id: u32,
    queue: Sender<Piece>,
}

pub enum Piece {
    Accepted(u32),
    Data(u32, Bytes),
    End(u32),
    Pong(u32),
    Goodbye,
}

impl Output {
    /// False once the client has gone.
    pub async fn send(&self, bytes: impl Into<Bytes>) -> bool {
        self.queue.send(Piece::Data(self.id, bytes.into())).await.is_ok()
    }

    pub async fn end(&self) {
        _ = self.queue.send(Piece::End(self.id)).await;
    }
}

/// The transport's way to hand a stream to the session.
pub struct Opener {
    pub queue: Sender<Piece>,
    opened: UnboundedSender<Stream>,
}

impl Opener {
    /// Gives where the stream's input goes.
    pub fn open(&self, id: u32, purpose: Purpose) -> Sender<Bytes> {
        let (sender, input) = mpsc::channel(QUEUED_PIECES);
        _ = self.opened.send(Stream { purpose, input, output: Output { id, queue: self.queue.clone() } });
        sender
    }
}

pub struct Offer {
    /// Those for SPDY, best first.
    pub protocols: &'static [&'static str],
    /// A WebSocket's channels are fixed in advance. `None` is one that is not used.
    pub channels: Vec<Option<Purpose>>,
}

pub fn header_items(request: &Request, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = request.headers().get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

/// Switches protocols, and runs `session` with the protocol's name and the streams as they are opened.
pub fn upgrade<F: Future<Output = ()> + Send>(
    request: Request,
    offer: Offer,
    session: impl FnOnce(&'static str, UnboundedReceiver<Stream>) -> F + Send + 'static,
) -> Response {
    let is_websocket = header_items(&request, UPGRADE).any(|name| name.eq_ignore_ascii_case("websocket"));
    let mut response = text(StatusCode::SWITCHING_PROTOCOLS, "");
    let headers = response.headers_mut();
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    let agreed =
        if is_websocket { websocket::agree(&request, headers) } else { spdy::agree(&request, &offer, headers) };
    let Some(protocol) = agreed else {
        return text(StatusCode::FORBIDDEN, "unable to upgrade: unable to negotiate protocol");
    };
    tokio::spawn(async move {
        let Ok(connection) = hyper::upgrade::on(request).await else { return };
        let (queue, pieces) = mpsc::channel(QUEUED_PIECES);
        let (opened, streams) = mpsc::unbounded_channel();
        let opener = Opener { queue: queue.clone(), opened };
        let working = async {
            session(protocol, streams).await;
            _ = queue.send(Piece::Goodbye).await;
            tokio::time::sleep(PARTING_TIME).await;
        };
        let carrying = async {
            match is_websocket {
                true => websocket::carry(connection, protocol, offer.channels, opener, pieces).await,
                false => spdy::carry(connection, opener, pieces).await,
            }
        };
        tokio::select! {
            () = working => {}
            () = carrying => {}
        }
    });
    response
}
