//! Port-forwarding as kubectl asks for it: SPDY, carried in the messages of a WebSocket.

use bytes::BytesMut;
use coracle_api::Destination;
use coracle_object::Status;
use futures_util::{StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::tungstenite::Message;

use super::{spdy, switch};
use crate::call::Call;
use crate::response::Response;

const PREFIX: &str = "SPDY/3.1+";

/// The protocol that is to be spoken inside the tunnel, if the caller wants one.
pub(super) fn protocol<'a>(call: &Call<'a>) -> Option<&'a str> {
    let inner =
        switch::protocols(call).filter_map(|name| name.strip_prefix(PREFIX)).find(|name| name.ends_with(".k8s.io"));
    inner.filter(|_| switch::is_to_websocket(call))
}

pub(super) async fn serve(call: &Call<'_>, destination: &Destination, protocol: &str) -> Result<Response, Status> {
    let response = switch::accept(call, &format!("{PREFIX}{protocol}"))?;
    let (reader, mut writer) = match spdy::dial(call, destination, protocol).await? {
        Ok(kubelet) => tokio::io::split(kubelet),
        Err(declined) => return Ok(declined),
    };
    let output = stream::unfold(reader, async |mut reader| {
        let mut bytes = BytesMut::with_capacity(32 << 10);
        reader.read_buf(&mut bytes).await.ok().filter(|length| *length > 0)?;
        Some((Message::binary(bytes), reader))
    });
    switch::then(call, move |client| {
        switch::converse(client, output, async move |mut input| {
            while let Some(bytes) = input.next().await {
                if writer.write_all(&bytes).await.is_ok() {
                    _ = writer.flush().await;
                }
            }
        })
    });
    Ok(response)
}
