//! Switching the caller's connection to another protocol.

use std::time::Duration;

use coracle_object::Status;
use futures_util::{SinkExt, Stream, StreamExt};
use http::header::{CONNECTION, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::{HeaderMap, HeaderName};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use crate::accept::Format;
use crate::call::Call;
use crate::response::Response;
use crate::watch::websocket::{self, TOKEN_PROTOCOL};

pub(super) type Connection = TokioIo<Upgraded>;
pub(super) type Socket = WebSocketStream<Connection>;

/// Go's servers take no more either.
const LARGEST_MESSAGE: usize = 32 << 20;
/// How long the client has to answer a close. Hanging up on unread data could reset what it has yet to read.
const PARTING_TIME: Duration = Duration::from_secs(30);

/// The items of a header that is a list.
pub(super) fn listed(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

pub(super) fn is_asked_for(call: &Call) -> bool {
    listed(&call.head.headers, CONNECTION).any(|item| item.eq_ignore_ascii_case("upgrade"))
        && !call.header(UPGRADE).is_empty()
}

pub(super) fn is_to_websocket(call: &Call) -> bool {
    is_asked_for(call) && call.header(UPGRADE).eq_ignore_ascii_case("websocket")
}

/// The WebSocket subprotocols on offer, without the one that carries a token.
pub(super) fn protocols<'a>(call: &Call<'a>) -> impl Iterator<Item = &'a str> {
    listed(&call.head.headers, SEC_WEBSOCKET_PROTOCOL).filter(|name| !name.starts_with(TOKEN_PROTOCOL))
}

/// The 101 that agrees on a subprotocol, or on none if it is empty.
pub(super) fn accept(call: &Call, protocol: &str) -> Result<Response, Status> {
    let keyless = || Status::bad_request("a WebSocket request needs a Sec-WebSocket-Key");
    let mut response = websocket::upgrade(call, Format::Json).ok_or_else(keyless)?;
    match protocol.parse() {
        Ok(name) if !protocol.is_empty() => response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, name),
        _ => response.headers_mut().remove(SEC_WEBSOCKET_PROTOCOL),
    };
    Ok(response)
}

/// Runs `session` once a 101 has been sent, on the request's seat, and no longer than the server.
pub(super) fn then<F>(call: &Call, session: impl FnOnce(Connection) -> F + Send + 'static)
where
    F: Future<Output = Option<()>> + Send,
{
    let (handover, server, seat) =
        (call.head.extensions.get::<OnUpgrade>().cloned(), call.server.clone(), call.seat.clone());
    tokio::spawn(async move {
        let _seat = seat;
        tokio::select! {
            _ = async { session(TokioIo::new(handover?.await.ok()?)).await } => {}
            () = server.closing.closed() => {}
        }
    });
}

/// Sends `outgoing` to its end and then closes, unless the client goes first. `incoming` is given its messages.
pub(super) async fn converse<F: Future<Output = ()>>(
    client: Connection,
    outgoing: impl Stream<Item = Message>,
    incoming: impl FnOnce(futures_util::stream::BoxStream<'static, bytes::Bytes>) -> F,
) -> Option<()> {
    let config = WebSocketConfig::default().read_buffer_size(32 << 10).max_message_size(Some(LARGEST_MESSAGE));
    let (mut sink, messages) = Socket::from_raw_socket(client, Role::Server, Some(config)).await.split();
    let data = messages.take_while(|message| std::future::ready(message.is_ok())).filter_map(async |message| {
        message.ok().filter(|message| message.is_binary() || message.is_text()).map(Message::into_data)
    });
    let sending = async {
        let farewell = Message::Close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() }));
        let mut messages = std::pin::pin!(outgoing.chain(futures_util::stream::iter([farewell])));
        // Each in a TLS record of its own. Python's client polls the socket, and misses a second message in one.
        while let Some(message) = messages.next().await {
            if sink.send(message).await.is_err() {
                return;
            }
        }
        tokio::time::sleep(PARTING_TIME).await;
    };
    tokio::select! {
        () = sending => {}
        () = incoming(data.boxed()) => {}
    }
    Some(())
}
