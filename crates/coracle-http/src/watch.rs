//! A watch as a stream of encoded events.

mod intercepted;
pub(crate) mod websocket;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_api::{Event, Request, Watch};
use coracle_object::Status;
use coracle_object::selector::FieldTerm;
use coracle_schema::protobuf;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep_until};

use crate::accept::{Format, View};
use crate::call::Call;
use crate::encode::{self, Encoder};
use crate::limits::Seat;
use crate::response::{self, Response};

/// A watch with no timeout of its own lasts up to twice this, so that clients do not all come back at once.
const LEAST_USUAL_SECONDS: u64 = 1800;
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
const BOOKMARK_EVERY: Duration = Duration::from_secs(60);
const LAST_BOOKMARK_LEAD: Duration = Duration::from_secs(2);
const CHUNK_BYTES: usize = 32 << 10;

/// One event, in parts that are sent one after another.
type Frame = [Bytes; 3];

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
    let format = encoder.offer.format;
    let content_type = if format == Format::Protobuf {
        "application/vnd.kubernetes.protobuf;stream=watch"
    } else {
        "application/json"
    };
    let watch = match api.watch(request, &options).await {
        // Upstream has begun the stream by the time it finds the version too large.
        Err(status) if status.code == 504 => {
            let error = frame(format, "ERROR", &encode::value(&status.to_value(), encoder.offer)?);
            return Ok(response::whole(200, content_type, error.concat()));
        }
        started => started?,
    };
    let usual = || Duration::from_secs(LEAST_USUAL_SECONDS + api.entropy().below(LEAST_USUAL_SECONDS));
    let end = Instant::now() + timeout.unwrap_or_else(usual).min(LONGEST);
    let offer = encoder.offer;
    let mut events = Events {
        watch,
        encoder,
        end,
        next_bookmark: None,
        columns_sent: false,
        failed: false,
        unsent: VecDeque::new(),
        _seat: call.seat.clone(),
    };
    events.next_bookmark = events.bookmark_time().filter(|_| options.bookmarks);

    let batches = stream::unfold(events, async |mut events| Some((events.next().await?, events))).boxed();
    let batches = intercepted::expose(call, request, offer, batches);
    if let Some(response) = websocket::upgrade(call, format) {
        websocket::feed(call, format, batches);
        return Ok(response);
    }
    Ok(response::streamed(content_type, batches.flat_map(|frames| stream::iter(chunks(frames))).boxed()))
}

struct Events {
    watch: Watch,
    encoder: Encoder,
    end: Instant,
    next_bookmark: Option<Instant>,
    columns_sent: bool,
    failed: bool,
    unsent: VecDeque<Event>,
    _seat: Option<Arc<Seat>>,
}

impl Events {
    /// One or more frames, or `None` at the end.
    async fn next(&mut self) -> Option<Vec<Frame>> {
        while !self.failed && Instant::now() < self.end {
            tokio::select! {
                biased;
                () = async {}, if !self.unsent.is_empty() => {}
                is_served = self.watch.changed() => is_served.then_some(())?,
                () = sleep_until(self.next_bookmark.unwrap_or(self.end)) => {}
            }
            match self.read().await {
                Ok(frames) if frames.is_empty() => {}
                Ok(frames) => return Some(frames),
                Err(status) => {
                    self.failed = true;
                    return Some(vec![frame(
                        self.encoder.offer.format,
                        "ERROR",
                        &encode::value(&status.to_value(), self.encoder.offer).ok()?,
                    )]);
                }
            }
        }
        None
    }

    /// Encodes no more than a chunk ahead, so that a watcher that has stalled holds little.
    async fn read(&mut self) -> Result<Vec<Frame>, Status> {
        if self.unsent.is_empty() {
            self.unsent = self.watch.read().await?.into();
            if self.next_bookmark.is_some_and(|due| due <= Instant::now()) {
                self.unsent.extend(self.watch.bookmark());
                self.next_bookmark = self.bookmark_time();
            }
        }
        let (mut frames, mut bytes) = (Vec::with_capacity(self.unsent.len().min(64)), 0);
        while bytes < CHUNK_BYTES
            && let Some(Event { kind, object }) = self.unsent.pop_front()
        {
            let encoded = self.encoder.object(&object, !std::mem::replace(&mut self.columns_sent, true))?;
            bytes += encoded.len();
            frames.push(frame(self.encoder.offer.format, kind, &encoded));
        }
        Ok(frames)
    }

    /// A last bookmark just before the end spares the client a long replay when it comes back.
    fn bookmark_time(&self) -> Option<Instant> {
        let now = Instant::now();
        self.end.checked_sub(LAST_BOOKMARK_LEAD).filter(|last| *last > now).map(|last| last.min(now + BOOKMARK_EVERY))
    }
}

fn frame(format: Format, kind: &str, object: &Bytes) -> Frame {
    match format {
        Format::Protobuf => [protobuf::watch_frame(kind, object).into(), Bytes::new(), Bytes::new()],
        _ => {
            let head = match kind {
                "MODIFIED" => Bytes::from_static(br#"{"type":"MODIFIED","object":"#),
                _ => format!(r#"{{"type":"{kind}","object":"#).into(),
            };
            [head, object.slice(..object.trim_ascii_end().len()), Bytes::from_static(b"}\n")]
        }
    }
}

/// Small frames go as one chunk. A large object is not copied, so that all its watchers share its bytes.
fn chunks(frames: Vec<Frame>) -> Vec<Bytes> {
    let parts = frames.into_flattened();
    if parts.iter().any(|part| part.len() > CHUNK_BYTES) {
        return parts.into_iter().filter(|part| !part.is_empty()).collect();
    }
    vec![parts.concat().into()]
}
