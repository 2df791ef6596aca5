//! As much of a SPDY/3.1 server as Kubernetes' clients need. They use no flow control.

mod headers;

use std::io;

use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue, UPGRADE};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use rustc_hash::FxHashMap;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::Receiver;

use super::Request;
use super::session::{Offer, Opener, Piece, Purpose, header_items};

const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("x-stream-protocol-version");
/// Each with the control bit and version 3.
const SYN_STREAM: u32 = 0x8003_0001;
const SYN_REPLY: u32 = 0x8003_0002;
const RST_STREAM: u32 = 0x8003_0003;
const PING: u32 = 0x8003_0006;
const FIN: u32 = 1 << 24;
/// Its stream's id, an associated one, a priority and a slot come before its headers.
const SYN_STREAM_PREFIX: usize = 10;
const MOST_STREAMS: usize = 10_000;

pub fn agree(request: &Request, offer: &Offer, reply: &mut HeaderMap) -> Option<&'static str> {
    let is_asked_for = |known: &&str| header_items(request, PROTOCOL_VERSION).any(|name| name == *known);
    let protocol = offer.protocols.iter().copied().find(is_asked_for)?;
    reply.insert(UPGRADE, HeaderValue::from_static("SPDY/3.1"));
    reply.insert(PROTOCOL_VERSION, HeaderValue::from_static(protocol));
    Some(protocol)
}

/// Returns when the client has gone.
pub async fn carry(connection: Upgraded, opener: Opener, pieces: Receiver<Piece>) {
    let (reader, writer) = tokio::io::split(TokioIo::new(connection));
    let writing = async {
        if write(writer, pieces).await.is_ok() {
            std::future::pending::<()>().await;
        }
    };
    tokio::select! {
        _ = read(BufReader::new(reader), opener) => {}
        () = writing => {}
    }
}

fn purpose(headers: Vec<(String, String)>) -> Purpose {
    let mut purpose = Purpose::default();
    for (name, text) in headers {
        match name.as_str() {
            "streamtype" => purpose.kind = text,
            "port" => purpose.port = text.parse().unwrap_or_default(),
            "requestid" => purpose.request = text,
            _ => {}
        }
    }
    purpose
}

async fn read(mut from: impl AsyncRead + Unpin, opener: Opener) -> Option<()> {
    let (mut headers, mut inputs) = (headers::Reader::new(), FxHashMap::default());
    while inputs.len() < MOST_STREAMS {
        let (kind, flags_and_length) = (from.read_u32().await.ok()?, from.read_u32().await.ok()?);
        let mut payload = vec![0; (flags_and_length % FIN) as usize];
        from.read_exact(&mut payload).await.ok()?;
        let mut id = payload.first_chunk().copied().map(u32::from_be_bytes).unwrap_or_default();
        match kind {
            SYN_STREAM => {
                let purpose = purpose(headers.read(payload.get(SYN_STREAM_PREFIX..)?)?);
                _ = opener.queue.send(Piece::Accepted(id)).await;
                inputs.insert(id, opener.open(id, purpose));
            }
            PING => _ = opener.queue.try_send(Piece::Pong(id)),
            RST_STREAM => drop(inputs.remove(&id)),
            // A data frame starts with its stream's id.
            _ => {
                id = kind;
                if let Some(input) = inputs.get(&id).filter(|_| !payload.is_empty()) {
                    _ = input.send(payload.into()).await;
                }
            }
        }
        if flags_and_length & FIN != 0 {
            inputs.remove(&id);
        }
    }
    None
}

async fn write(mut to: impl AsyncWrite + Unpin, mut pieces: Receiver<Piece>) -> io::Result<()> {
    let mut headers = headers::Writer::new();
    let frame = |kind: u32, flags: u32, payload: &[u8]| {
        [&kind.to_be_bytes(), &(flags | payload.len() as u32).to_be_bytes(), payload].concat()
    };
    while let Some(piece) = pieces.recv().await {
        let bytes = match piece {
            Piece::Accepted(id) => frame(SYN_REPLY, 0, &[id.to_be_bytes().into(), headers.empty_block()?].concat()),
            Piece::Data(id, bytes) => frame(id, 0, &bytes),
            Piece::End(id) => frame(id, FIN, &[]),
            Piece::Pong(id) => frame(PING, 0, &id.to_be_bytes()),
            Piece::Goodbye => break,
        };
        to.write_all(&bytes).await?;
        to.flush().await?;
    }
    to.shutdown().await
}
