//! A watch as a stream of encoded events.

pub(crate) mod websocket;

use std::time::Duration;

use bytes::Bytes;
use coracle_api::{Event, Request, Watch};
use coracle_object::Status;
use coracle_object::selector::FieldTerm;
use coracle_schema::protobuf;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep_until};

use crate::accept::{Format, View};
use crate::encode::{self, Encoder};
use crate::response::{self, Response};
use crate::server::Call;

/// A watch with no timeout of its own lasts up to twice this, so that clients do not all come back at once.
const LEAST_USUAL_SECONDS: u64 = 1800;
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
const BOOKMARK_EVERY: Duration = Duration::from_secs(60);
const LAST_BOOKMARK_LEAD: Duration = Duration::from_secs(2);

pub(crate) async fn serve(
    call: &Call<'_>,
    request: &Request,
    mut encoder: Encoder,
    timeout: Option<Duration>,
) -> Result<Response, Status> {
    let api = &call.server.api;
    let mut options = call.query.list_options()?;
    if !request.name.is_empty() {
        options.fields.0.push(FieldTerm {
            field: "metadata.name".into(),
            value: request.name.to_string(),
            equal: true,
        });
    }
    if encoder.offer.view == View::MetadataList {
        encoder.offer.view = View::Metadata;
    }
    let watch = api.watch(request, &options).await?;
    let usual = || Duration::from_secs(LEAST_USUAL_SECONDS + api.entropy().below(LEAST_USUAL_SECONDS));
    let end = Instant::now() + timeout.unwrap_or_else(usual).min(LONGEST);
    let format = encoder.offer.format;
    let mut events = Events { watch, encoder, end, next_bookmark: None, columns_sent: false, failed: false };
    events.next_bookmark = events.bookmark_time().filter(|_| options.bookmarks);

    let batches = stream::unfold(events, async |mut events| Some((events.next().await?, events))).boxed();
    if let Some(response) = websocket::upgrade(call, format) {
        websocket::feed(call, format, batches);
        return Ok(response);
    }
    let content_type = if format == Format::Protobuf {
        "application/vnd.kubernetes.protobuf;stream=watch"
    } else {
        "application/json"
    };
    Ok(response::streamed(content_type, batches.map(|frames| frames.concat().into()).boxed()))
}

struct Events {
    watch: Watch,
    encoder: Encoder,
    end: Instant,
    next_bookmark: Option<Instant>,
    columns_sent: bool,
    failed: bool,
}

impl Events {
    /// One or more frames, or `None` at the end.
    async fn next(&mut self) -> Option<Vec<Vec<u8>>> {
        while !self.failed && Instant::now() < self.end {
            tokio::select! {
                biased;
                is_served = self.watch.changed() => is_served.then_some(())?,
                () = sleep_until(self.next_bookmark.unwrap_or(self.end)) => {}
            }
            match self.read().await {
                Ok(frames) if frames.is_empty() => {}
                Ok(frames) => return Some(frames),
                Err(status) => {
                    self.failed = true;
                    return Some(vec![
                        self.frame("ERROR", &encode::value(&status.to_value(), self.encoder.offer).ok()?),
                    ]);
                }
            }
        }
        None
    }

    async fn read(&mut self) -> Result<Vec<Vec<u8>>, Status> {
        let mut events = self.watch.read().await?;
        if self.next_bookmark.is_some_and(|due| due <= Instant::now()) {
            events.extend(self.watch.bookmark());
            self.next_bookmark = self.bookmark_time();
        }
        let encode = |Event { kind, object }| {
            let with_columns = !std::mem::replace(&mut self.columns_sent, true);
            Ok(self.frame(kind, &self.encoder.object(&object, with_columns)?))
        };
        events.into_iter().map(encode).collect()
    }

    /// A last bookmark just before the end spares the client a long replay when it comes back.
    fn bookmark_time(&self) -> Option<Instant> {
        let now = Instant::now();
        self.end.checked_sub(LAST_BOOKMARK_LEAD).filter(|last| *last > now).map(|last| last.min(now + BOOKMARK_EVERY))
    }

    fn frame(&self, kind: &str, object: &Bytes) -> Vec<u8> {
        match self.encoder.offer.format {
            Format::Protobuf => protobuf::watch_frame(kind, object),
            _ => [b"{\"type\":\"", kind.as_bytes(), b"\",\"object\":", object.trim_ascii_end(), b"}\n"].concat(),
        }
    }
}
