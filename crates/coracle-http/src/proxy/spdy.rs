//! As much of a SPDY/3.1 client as a kubelet's streams need. They use no flow control, and say nothing in the headers
//! of a reply, which are therefore never inflated.

use std::io::Write as _;

use bytes::Bytes;
use coracle_api::Destination;
use coracle_object::Status;
use coracle_outbound::outgoing;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use http::header::{CONNECTION, UPGRADE};
use http::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::switch::Connection;
use super::{forward, undialled};
use crate::call::Call;
use crate::response::Response;

/// The control bit and version 3.
const CONTROL: u32 = 0x8003_0000;
const SYN_STREAM: u32 = 1;
const SYN_REPLY: u32 = 2;
const RST_STREAM: u32 = 3;
const PING: u32 = 6;
const FIN: u32 = 1 << 24;

#[derive(Debug, PartialEq)]
pub(super) enum Frame {
    Data { stream: u32, bytes: Bytes, is_last: bool },
    Accepted,
    Reset { stream: u32 },
    Ping(u32),
    Other,
}

/// The kubelet's connection once it speaks SPDY, or the reply in which it declines.
pub(super) async fn dial(
    call: &Call<'_>,
    to: &Destination,
    protocol: &str,
) -> Result<Result<Connection, Response>, Status> {
    let request = forward::bare(&to.peer, &forward::target(to)).method(Method::POST);
    let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "SPDY/3.1");
    let request =
        request.header("x-stream-protocol-version", protocol).body(outgoing("")).map_err(Status::bad_request)?;
    let reply = forward::send(call, &to.peer, request).await.map_err(undialled)?;
    if reply.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Ok(Err(forward::relay(call, reply)));
    }
    Ok(Ok(TokioIo::new(hyper::upgrade::on(reply).await.map_err(|error| undialled(error.to_string()))?)))
}

fn frame(kind: u32, flags: u32, payload: &[u8]) -> Vec<u8> {
    [&kind.to_be_bytes(), &(flags | payload.len() as u32).to_be_bytes(), payload].concat()
}

/// Frames that open a stream of each type. They must be a connection's first, as all headers share one zlib stream.
pub(super) fn open(streams: &[(u32, &str)]) -> std::io::Result<Vec<u8>> {
    let (mut zlib, mut frames) = (ZlibEncoder::new(Vec::new(), Compression::none()), Vec::new());
    for (stream, kind) in streams {
        zlib.write_all(&1_u32.to_be_bytes())?;
        for text in ["streamtype", kind] {
            zlib.write_all(&[&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat())?;
        }
        zlib.flush()?;
        // No associated stream, priority or slot.
        let payload = [&stream.to_be_bytes()[..], &[0; 6], &std::mem::take(zlib.get_mut())].concat();
        frames.extend(frame(CONTROL | SYN_STREAM, 0, &payload));
    }
    Ok(frames)
}

pub(super) fn data(stream: u32, bytes: &[u8]) -> Vec<u8> {
    bytes.chunks(32 << 10).flat_map(|chunk| frame(stream, 0, chunk)).collect()
}

pub(super) fn end(stream: u32) -> Vec<u8> {
    frame(stream, FIN, &[])
}

pub(super) fn ping(id: u32) -> Vec<u8> {
    frame(CONTROL | PING, 0, &id.to_be_bytes())
}

pub(super) async fn read(from: &mut (impl AsyncRead + Unpin)) -> std::io::Result<Frame> {
    let (kind, flags_and_length) = (from.read_u32().await?, from.read_u32().await?);
    let mut payload = vec![0; (flags_and_length % FIN) as usize];
    from.read_exact(&mut payload).await?;
    let id = payload.first_chunk().copied().map(u32::from_be_bytes).unwrap_or_default();
    Ok(match kind.checked_sub(CONTROL) {
        None => Frame::Data { stream: kind, bytes: payload.into(), is_last: flags_and_length & FIN != 0 },
        Some(SYN_REPLY) => Frame::Accepted,
        Some(RST_STREAM) => Frame::Reset { stream: id },
        Some(PING) => Frame::Ping(id),
        Some(_) => Frame::Other,
    })
}
