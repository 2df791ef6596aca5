//! Responses and their headers.

mod long;

use std::io::{self, Write as _};

use bytes::Bytes;
use coracle_object::{Status, Value};
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER, VARY, WARNING, X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderValue, StatusCode};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::Frame;

pub use self::long::Pieces;
pub(crate) use self::long::of_pieces;
use crate::accept::Offer;
use crate::call::Call;
use crate::encode;

type Streamed = StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>;
pub(crate) type Response = http::Response<Either<Full<Bytes>, Streamed>>;

/// Below this, compressing costs more than it saves.
const LEAST_COMPRESSED_BYTES: usize = 128 * 1024;

fn with_body(code: u16, content_type: &'static str, body: Either<Full<Bytes>, Streamed>) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache, private"));
    response
}

pub(crate) fn whole(code: u16, content_type: &'static str, bytes: impl Into<Bytes>) -> Response {
    with_body(code, content_type, Either::Left(Full::new(bytes.into())))
}

pub(crate) fn streamed(content_type: &'static str, chunks: BoxStream<'static, Bytes>) -> Response {
    with_body(200, content_type, Either::Right(StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk))).boxed())))
}

/// If its source fails part way, so does this, so that the client is not left with half.
pub(crate) fn relayed(content_type: &'static str, chunks: BoxStream<'static, io::Result<Bytes>>) -> Response {
    with_body(200, content_type, Either::Right(StreamBody::new(chunks.map(|chunk| chunk.map(Frame::data)).boxed())))
}

pub(crate) fn text(code: u16, text: impl Into<Bytes>) -> Response {
    let mut response = whole(code, "text/plain; charset=utf-8", text);
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub(crate) fn no_such_page() -> Response {
    text(404, "404 page not found\n")
}

pub(crate) fn document(value: &Value, offer: Offer) -> Result<Response, Status> {
    Ok(whole(200, offer.format.media_type(), encode::value(value, offer)?))
}

pub(crate) fn refusal(status: &Status, offer: Offer) -> Response {
    let mut response =
        whole(status.code, offer.format.media_type(), encode::value(&status.to_value(), offer).unwrap_or_default());
    if let Some(seconds) = status.details["retryAfterSeconds"].as_int() {
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    // For the audit log.
    response.extensions_mut().insert(status.clone());
    response
}

fn takes_gzip(call: &Call) -> bool {
    call.header(ACCEPT_ENCODING).split(',').any(|coding| coding.trim() == "gzip")
}

fn gzipped(mut response: Response) -> Response {
    response.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    response.headers_mut().insert(VARY, HeaderValue::from_static("Accept-Encoding"));
    response
}

/// Compressed, if it is large and the client can take that.
pub(crate) fn perhaps_compressed(call: &Call, code: u16, content_type: &'static str, bytes: Bytes) -> Response {
    let compressed = (bytes.len() > LEAST_COMPRESSED_BYTES && takes_gzip(call)).then(|| compress(&bytes));
    match compressed {
        Some(Ok(compressed)) => gzipped(whole(code, content_type, compressed)),
        _ => whole(code, content_type, bytes),
    }
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    encoder.finish()
}

/// Each warning once. Past 4,096 characters in all they are cut short, and then left out.
pub(crate) fn add_warnings(response: &mut Response, mut warnings: Vec<String>) {
    const MOST_CHARACTERS: usize = 4096;
    const MOST_EACH: usize = 256;
    if warnings.is_empty() {
        return;
    }
    let mut seen = std::collections::HashSet::new();
    warnings.retain(|text| !text.is_empty() && !text.contains(char::is_control) && seen.insert(text.clone()));
    let is_over = warnings.iter().map(|text| text.chars().count()).sum::<usize>() > MOST_CHARACTERS;
    let mut written = 0;
    for text in warnings {
        if written >= MOST_CHARACTERS {
            return;
        }
        let text: String = text.chars().take(if is_over { MOST_EACH } else { MOST_CHARACTERS }).collect();
        written += text.chars().count();
        if let Ok(header) =
            HeaderValue::try_from(format!("299 - \"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
        {
            response.headers_mut().append(WARNING, header);
        }
    }
}
