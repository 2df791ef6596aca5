//! Sending a container's log, as a plain body or over WebSocket.

use std::future::ready;
use std::io;

use bytes::Bytes;
use coracle_api::{Destination, Log, Request};
use coracle_object::text::{quote, to_base64};
use coracle_object::{GroupResource, Status};
use coracle_outbound::outgoing;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use http_body_util::{BodyExt, Limited};
use tokio_tungstenite::tungstenite::Message;

use super::{forward, options, switch};
use crate::call::Call;
use crate::response::{self, Response};

const BINARY: &str = "binary.k8s.io";
const BASE64: &str = "base64.binary.k8s.io";
const LONGEST_REFUSAL: usize = 50_000;

pub(super) async fn serve(call: &Call<'_>, request: &Request) -> Result<Response, Status> {
    let seat = call.seat.clone();
    let chunks = match call.server.api.log(request, &options::of_log(call.query)?).await? {
        Log::None => return Ok(response::text(204, "")),
        Log::Simulated(chunks) => {
            chunks.inspect(move |_| _ = &seat).filter(|text| ready(!text.is_empty())).map(Ok).boxed()
        }
        Log::AtKubelet(destination) => fetch(call, request, &destination).await?,
    };
    if !switch::is_to_websocket(call) {
        return Ok(response::relayed("text/plain", chunks));
    }
    let protocol = switch::protocols(call).find(|name| [BINARY, BASE64].contains(name)).unwrap_or_default();
    let (response, is_text) = (switch::accept(call, protocol)?, protocol == BASE64);
    // An empty message tells the client that the stream has begun.
    let chunks = stream::iter([Bytes::new()]).chain(chunks.scan((), |(), chunk| ready(chunk.ok())));
    let messages =
        chunks.map(move |chunk| if is_text { Message::text(to_base64(chunk)) } else { Message::binary(chunk) });
    switch::then(call, move |client| switch::converse(client, messages, |input| input.for_each(|_| ready(()))));
    Ok(response)
}

async fn fetch(
    call: &Call<'_>,
    request: &Request,
    from: &Destination,
) -> Result<BoxStream<'static, io::Result<Bytes>>, Status> {
    let target = forward::target(from);
    let onward = forward::bare(&from.peer, &target).body(outgoing("")).map_err(Status::internal)?;
    let reply = forward::send(call, &from.peer, onward).await.map_err(|why| {
        Status::unexplained(format!("Get {}: {why}", quote(&format!("https://{}{target}", from.peer.authority()))))
    })?;
    let code = reply.status().as_u16();
    if (200..=206).contains(&code) {
        return Ok(forward::chunks(call, reply.into_body()));
    }
    let body = Limited::new(reply.into_body(), LONGEST_REFUSAL).collect().await.map(|body| body.to_bytes());
    let text = String::from_utf8_lossy(&body.unwrap_or_default()).into_owned();
    Err(match code {
        400 => Status::bad_request(text),
        500 => Status::internal(text),
        _ => {
            let mut refusal = coracle_outbound::bare_refusal(code, &text);
            refusal.message += &format!(" ( pods/log {})", request.name);
            refusal.about(&GroupResource::of("", "pods/log"), &request.name)
        }
    })
}
