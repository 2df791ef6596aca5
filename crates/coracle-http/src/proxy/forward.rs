//! Passing a request on, without the caller's credentials, and passing its reply back.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use coracle_api::Destination;
use coracle_object::Status;
use coracle_outbound::{Outgoing, Peer};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http::header::{CACHE_CONTROL, CONNECTION, HOST, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::switch;
use crate::accept::Offer;
use crate::call::Call;
use crate::response::{self, Response};

pub(super) type Reply = http::Response<Incoming>;

/// These concern one connection only.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// What Go escapes in a path.
const ESCAPED: &AsciiSet = &{
    let (kept, mut set, mut index) = (b"/-_.~$&+,:;=@*", NON_ALPHANUMERIC.remove(b'/'), 0);
    while index < kept.len() {
        (set, index) = (set.remove(kept[index]), index + 1);
    }
    set
};

pub(super) fn escape(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// The path and query of a kubelet's URL.
pub(super) fn target(destination: &Destination) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&destination.parameters).finish();
    [escape(&destination.path), query].join("?").trim_end_matches('?').to_owned()
}

fn end_to_end(headers: &HeaderMap, is_withheld: impl Fn(&str) -> bool) -> HeaderMap {
    let named: Vec<_> = switch::listed(headers, CONNECTION).map(str::to_ascii_lowercase).collect();
    let passes = |name: &str| !(HOP_BY_HOP.contains(&name) || named.iter().any(|own| own == name) || is_withheld(name));
    let passing = headers.iter().filter(|(name, _)| passes(name.as_str()));
    passing.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn says_who_is_calling(name: &str) -> bool {
    name == "authorization" || name.starts_with("impersonate-") || name.starts_with("x-remote-")
}

/// A request of the server's own, with nothing of the caller's.
pub(super) fn bare(peer: &Peer, target: &str) -> http::request::Builder {
    http::Request::builder().uri(target).header(HOST, peer.authority())
}

/// The caller's request, for another server.
pub(super) fn request(
    call: &Call,
    peer: &Peer,
    target: &str,
    body: Outgoing,
) -> Result<http::Request<Outgoing>, Status> {
    let mut onward = bare(peer, target).method(&call.head.method);
    let is_rewritten = |name: &str| matches!(name, "host" | "sec-websocket-protocol" | "x-forwarded-for");
    for (name, value) in &end_to_end(&call.head.headers, |name| says_who_is_calling(name) || is_rewritten(name)) {
        onward = onward.header(name, value);
    }
    if switch::is_asked_for(call) {
        onward = onward.header(CONNECTION, "Upgrade").header(UPGRADE, call.header(UPGRADE));
    }
    let protocols: Vec<_> = switch::protocols(call).collect();
    if !protocols.is_empty() {
        onward = onward.header(SEC_WEBSOCKET_PROTOCOL, protocols.join(", "));
    }
    let source = call.source.to_string();
    let hops = switch::listed(&call.head.headers, HeaderName::from_static("x-forwarded-for")).chain([source.as_str()]);
    onward.header("x-forwarded-for", hops.collect::<Vec<_>>().join(", ")).body(body).map_err(Status::bad_request)
}

/// Tells the other server the URL that it is known by.
pub(super) fn tell_origin(request: &mut http::Request<Outgoing>, host: &str, path: &str) {
    for (name, text) in
        [("host", host), ("x-forwarded-host", host), ("x-forwarded-proto", "https"), ("x-forwarded-uri", path)]
    {
        text.parse().ok().and_then(|value| request.headers_mut().insert(name, value));
    }
}

pub(super) async fn send(call: &Call<'_>, peer: &Arc<Peer>, request: http::Request<Outgoing>) -> Result<Reply, String> {
    tokio::select! {
        reply = peer.send(request) => reply,
        () = call.server.closing.closed() => Err("the server is shutting down".into()),
    }
}

/// A body that keeps the request's seat for as long as it lasts.
pub(super) fn chunks(call: &Call, body: Incoming) -> BoxStream<'static, io::Result<Bytes>> {
    let seat = call.seat.clone();
    body.into_data_stream().map_err(io::Error::other).inspect(move |_| _ = &seat).boxed()
}

/// The reply's code and headers, on another body.
pub(super) fn with_head(head: &http::response::Parts, mut response: Response) -> Response {
    *response.status_mut() = head.status;
    *response.headers_mut() = end_to_end(&head.headers, |name| name.starts_with("access-control-allow-"));
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache, private"));
    response
}

/// Passes a reply back as it comes, or joins the two connections if it switches protocols.
pub(super) fn relay(call: &Call, mut reply: Reply) -> Response {
    // A client that followed a node's redirect would take its credentials to wherever that led.
    if switch::is_asked_for(call) && (reply.status().is_success() || reply.status().is_redirection()) {
        let problem = format!("invalid upgrade response: status code {}", reply.status().as_u16());
        return response::refusal(&Status::unexplained(problem), Offer::JSON);
    }
    if reply.status() != StatusCode::SWITCHING_PROTOCOLS {
        let (head, body) = reply.into_parts();
        return with_head(&head, response::relayed("text/plain", chunks(call, body)));
    }
    let backend = hyper::upgrade::on(&mut reply);
    switch::then(call, async move |mut client| {
        let mut backend = hyper_util::rt::TokioIo::new(backend.await.ok()?);
        tokio::io::copy_bidirectional(&mut client, &mut backend).await.ok().map(drop)
    });
    let mut response = response::text(101, "");
    *response.headers_mut() = std::mem::take(reply.headers_mut());
    response
}
