//! Requests that go on to another server: a kubelet, a Pod, a Service or an aggregated API.
//!
//! Start at `connect` below for a Pod's, Node's or Service's subresources, and `extension.rs` for aggregated APIs.
//! `forward` passes a request on.

mod channels;
mod extension;
mod forward;
mod log;
mod options;
mod rewrite;
mod spdy;
mod switch;
mod tunnel;

use coracle_api::{Destination, Request};
use coracle_object::Status;
use coracle_outbound::outgoing;
use http::Method;
use http::header::HOST;

pub(crate) use self::extension::{extension_for, hand_on};
use crate::body::Unread;
use crate::call::Call;
use crate::response::{self, Response};

/// Serves `log`, `exec`, `attach`, `portforward` and `proxy`.
pub(crate) async fn connect(call: &Call<'_>, request: &Request, body: &mut Unread) -> Result<Response, Status> {
    if request.subresource == "log" {
        return log::serve(call, request).await;
    }
    let path = percent_encoding::percent_decode_str(call.head.uri.path()).decode_utf8_lossy();
    let (prefix, tail) = split_after_subresource(&path, request);
    let mut options = options::of(request, call.query, tail)?;
    let destination = call.server.api.connect(request, &mut options).await?;
    match request.subresource.as_str() {
        "proxy" => through(call, &destination, prefix, tail, body).await,
        "portforward" if let Some(protocol) = tunnel::protocol(call) => {
            tunnel::serve(call, &destination, protocol).await
        }
        "exec" | "attach" if channels::are_offered(call) => channels::serve(call, &destination, &options).await,
        _ if !switch::is_asked_for(call) => Err(Status::bad_request("Upgrade request required")),
        _ => {
            let onward = forward::request(call, &destination.peer, &forward::target(&destination), outgoing(""))?;
            Ok(forward::relay(call, forward::send(call, &destination.peer, onward).await.map_err(undialled)?))
        }
    }
}

fn split_after_subresource<'a>(path: &'a str, request: &Request) -> (&'a str, &'a str) {
    let segments = if request.resource.info.namespaced { 7 } else { 5 };
    let start = path.len() - path.trim_start_matches('/').len();
    let end = path[start..].match_indices('/').nth(segments - 1).map_or(path.len(), |(index, _)| start + index);
    path.split_at(end)
}

async fn through(
    call: &Call<'_>,
    destination: &Destination,
    prefix: &str,
    tail: &str,
    body: &mut Unread,
) -> Result<Response, Status> {
    let (prefix, query) = (forward::escape(prefix), call.head.uri.query().map(|query| format!("?{query}")));
    let query = query.unwrap_or_default();
    // Relative links in what comes back need the slash.
    if tail.is_empty() && matches!(call.head.method, Method::GET | Method::HEAD) && !switch::is_asked_for(call) {
        return Ok(rewrite::redirect(response::text(301, ""), &format!("{prefix}/{query}")));
    }
    let (peer, path) = (&destination.peer, forward::escape(&destination.path));
    let mut onward = forward::request(call, peer, &format!("{path}{query}"), body.take())?;
    let own_host = call.head.uri.authority().map_or(call.header(HOST), |authority| authority.as_str());
    forward::tell_origin(&mut onward, own_host, &format!("{prefix}{path}"));
    let reply = forward::send(call, peer, onward).await.map_err(|why| unreached(call, why))?;
    Ok(rewrite::Links { prefix: &prefix, own_host, backend: &peer.authority() }.in_reply(call, reply).await)
}

fn undialled(why: String) -> Status {
    Status::unexplained(format!("error dialing backend: {why}"))
}

fn unreached(call: &Call, why: String) -> Status {
    match switch::is_asked_for(call) {
        true => undialled(why),
        false => Status::new(503, "ServiceUnavailable", format!("error trying to reach service: {why}")),
    }
}
