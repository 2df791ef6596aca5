//! A watch over WebSocket: one message for each event.

use futures_util::stream::BoxStream;
use futures_util::{SinkExt, StreamExt};
use http::HeaderValue;
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::accept::Format;
use crate::call::Call;
use crate::response::{self, Response};

/// A browser can send its token only as a subprotocol with this prefix.
pub(crate) const TOKEN_PROTOCOL: &str = "base64url.bearer.authorization.k8s.io.";

/// The 101 response, if the request asks for a WebSocket.
pub(crate) fn upgrade(call: &Call, format: Format) -> Option<Response> {
    if !call.header(UPGRADE).eq_ignore_ascii_case("websocket") {
        return None;
    }
    let key = derive_accept_key(call.head.headers.get(SEC_WEBSOCKET_KEY)?.as_bytes());
    let mut response = response::whole(101, format.media_type(), "");
    let headers = response.headers_mut();
    headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(SEC_WEBSOCKET_ACCEPT, key.parse().ok()?);
    let mut protocols = call.header(SEC_WEBSOCKET_PROTOCOL).split(',').map(str::trim);
    if let Some(protocol) = protocols.find(|name| !name.is_empty() && !name.starts_with(TOKEN_PROTOCOL)) {
        headers.insert(SEC_WEBSOCKET_PROTOCOL, protocol.parse().ok()?);
    }
    Some(response)
}

/// Sends the frames once the connection has been handed over, until either side or the server ends.
pub(super) fn feed(call: &Call, format: Format, batches: BoxStream<'static, Vec<super::Frame>>) {
    let (handover, server) = (call.head.extensions.get::<OnUpgrade>().cloned(), call.server.clone());
    let message = move |frame: Vec<u8>| match format {
        // A message needs no length in front.
        Format::Protobuf => Message::binary(frame[4..].to_vec()),
        _ => Message::text(String::from_utf8_lossy(&frame).into_owned()),
    };
    tokio::spawn(async move {
        let connection = TokioIo::new(handover?.await.ok()?);
        let config = WebSocketConfig::default()
            .read_buffer_size(1024)
            .max_message_size(Some(1 << 16))
            .max_frame_size(Some(1 << 16));
        let (mut outgoing, mut incoming) =
            WebSocketStream::from_raw_socket(connection, Role::Server, Some(config)).await.split();
        let mut messages =
            batches.flat_map(futures_util::stream::iter).map(|parts| parts.concat()).map(message).map(Ok);
        tokio::select! {
            _ = outgoing.send_all(&mut messages) => {}
            () = async { while let Some(Ok(_)) = incoming.next().await {} } => {}
            () = server.closing.closed() => return None,
        }
        outgoing.close().await.ok()
    });
}
