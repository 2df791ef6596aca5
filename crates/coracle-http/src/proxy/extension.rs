//! Handing a request to an aggregated API, as the user who made it.

use std::time::Duration;

use coracle_api::{Extension, vouch_for};
use coracle_object::Status;
use http::header::LOCATION;

use super::{forward, unreached};
use crate::accept::Offer;
use crate::body::Unread;
use crate::call::Call;
use crate::response::{self, Response};

/// Until the reply's head.
const ANSWERING_TIME: Duration = Duration::from_secs(60);

/// The aggregated API that serves this path, if one does.
pub(crate) fn extension_for(call: &Call, path: &str) -> Option<Extension> {
    let path = path.strip_prefix("/openapi/v3").unwrap_or(path);
    let mut segments = path.trim_start_matches('/').strip_prefix("apis/")?.split('/');
    call.server.api.aggregator().extension(segments.next()?, segments.next()?)
}

pub(crate) async fn hand_on(
    call: &Call<'_>,
    to: &Extension,
    path: &str,
    body: &mut Unread,
) -> Result<Response, Status> {
    // What was authorized here must be what the other server sees, however it cleans a path.
    if path.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err(Status::bad_request("the path may not have . or .. as a segment"));
    }
    let query = call.head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    if to.is_available() && call.server.api.aggregator().stands_in_for(to) {
        let answer = call.server.api.aggregator().answer_for(
            to,
            call.head.method.as_str(),
            &(forward::escape(path) + &query),
        )?;
        return response::document(&answer, Offer::JSON);
    }
    let Some(peer) = call.server.api.aggregator().reach(to).ok().filter(|_| to.is_available()) else {
        return Ok(response::text(503, "service unavailable\n"));
    };
    let mut onward = forward::request(call, &peer, &(forward::escape(path) + &query), body.take())?;
    forward::tell_origin(&mut onward, &peer.authority(), &forward::escape(path));
    vouch_for(&call.user, onward.headers_mut()).map_err(Status::bad_request)?;
    let late = |_| Status::new(504, "Timeout", "Timeout: request did not complete within the allotted timeout");
    let reply = tokio::time::timeout(ANSWERING_TIME, forward::send(call, &peer, onward)).await.map_err(late)?;
    let reply = reply.map_err(|why| unreached(call, why))?;
    // A client that followed it would take its credentials along.
    if reply.status().is_redirection() && reply.headers().contains_key(LOCATION) && !is_to_own_openapi(path, &reply) {
        return Ok(response::text(502, "the backend attempted to redirect this request, which is not permitted\n"));
    }
    Ok(forward::relay(call, reply))
}

/// An outdated hash is answered with the current one.
fn is_to_own_openapi(path: &str, reply: &forward::Reply) -> bool {
    let location = reply.headers().get(LOCATION).and_then(|location| location.to_str().ok()).unwrap_or_default();
    path.starts_with("/openapi/v3/") && location.split('?').next() == Some(path)
}
