//! Streams as the channels of a WebSocket: each message starts with its channel's number.

use bytes::Bytes;
use coracle_object::text::{from_base64, to_base64};
use futures_util::{SinkExt, StreamExt};
use hyper::HeaderMap;
use hyper::header::{HeaderValue, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::Receiver;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};

use super::Request;
use super::session::{Opener, Piece, Purpose, header_items};

/// The API server translates version 5 itself.
const PROTOCOLS: [&str; 4] =
    ["v4.channel.k8s.io", "v4.base64.channel.k8s.io", "channel.k8s.io", "base64.channel.k8s.io"];

pub fn agree(request: &Request, reply: &mut HeaderMap) -> Option<&'static str> {
    let key = derive_accept_key(request.headers().get(SEC_WEBSOCKET_KEY)?.as_bytes());
    reply.insert(UPGRADE, HeaderValue::from_static("websocket"));
    reply.insert(SEC_WEBSOCKET_ACCEPT, key.parse().ok()?);
    if !request.headers().contains_key(SEC_WEBSOCKET_PROTOCOL) {
        return Some("");
    }
    let known = |name| PROTOCOLS.into_iter().find(|known| *known == name);
    let protocol = header_items(request, SEC_WEBSOCKET_PROTOCOL).find_map(known)?;
    reply.insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(protocol));
    Some(protocol)
}

fn encode(is_base64: bool, channel: u8, bytes: &[u8]) -> Message {
    match is_base64 {
        true => Message::text(format!("{}{}", char::from(b'0'.wrapping_add(channel)), to_base64(bytes))),
        false => Message::binary([&[channel], bytes].concat()),
    }
}

fn decode(is_base64: bool, message: &Bytes) -> Option<(u8, Bytes)> {
    let (channel, rest) = message.split_first()?;
    match is_base64 {
        true => Some((channel.checked_sub(b'0')?, from_base64(str::from_utf8(rest).ok()?)?.into())),
        false => Some((*channel, message.slice(1..))),
    }
}

/// What tells the client that the session has begun: each forwarded port's number, or else one empty message.
fn greetings(channels: &[Option<Purpose>]) -> Vec<(u8, Vec<u8>)> {
    let used = (0..=u8::MAX).zip(channels).filter_map(|(channel, purpose)| Some((channel, purpose.as_ref()?)));
    let ports: Vec<_> = used.clone().filter(|(_, purpose)| purpose.port != 0).collect();
    match ports.is_empty() {
        true => used.filter(|(_, purpose)| purpose.kind != "stdin").take(1).map(|(it, _)| (it, Vec::new())).collect(),
        false => ports.iter().map(|(channel, purpose)| (*channel, purpose.port.to_le_bytes().into())).collect(),
    }
}

/// Returns when the client has gone.
pub async fn carry(
    connection: Upgraded,
    protocol: &str,
    channels: Vec<Option<Purpose>>,
    opener: Opener,
    mut pieces: Receiver<Piece>,
) {
    let (is_base64, greetings) = (protocol.contains("base64"), greetings(&channels));
    let inputs: Vec<_> = (0..).zip(channels).map(|(id, purpose)| Some(opener.open(id, purpose?))).collect();
    // The session now knows that no more will be opened.
    drop(opener);
    let socket = WebSocketStream::from_raw_socket(TokioIo::new(connection), Role::Server, None).await;
    let (mut sink, mut messages) = socket.split();
    let writing = async {
        for (channel, bytes) in greetings {
            sink.send(encode(is_base64, channel, &bytes)).await.ok()?;
        }
        loop {
            match pieces.recv().await? {
                Piece::Data(channel, bytes) => sink.send(encode(is_base64, channel as u8, &bytes)).await.ok()?,
                Piece::Goodbye => break,
                _ => {}
            }
        }
        sink.send(Message::Close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() }))).await.ok()
    };
    let reading = async {
        while let Some(Ok(message)) = messages.next().await {
            if (message.is_binary() || message.is_text())
                && let Some((channel, bytes)) = decode(is_base64, &message.into_data())
                && let Some(Some(input)) = inputs.get(usize::from(channel))
            {
                _ = input.send(bytes).await;
            }
        }
    };
    tokio::select! {
        _ = writing => {}
        () = reading => return,
    }
    // Some clients notice the close only by the end of the connection.
    if let Ok(mut socket) = sink.reunite(messages) {
        _ = socket.get_mut().shutdown().await;
        _ = tokio::io::copy(socket.get_mut(), &mut tokio::io::sink()).await;
    }
}
