//! A watch that lags or ends when an interceptor tells it to.

use std::collections::VecDeque;
use std::sync::Arc;

use coracle_api::Request;
use coracle_object::Status;
use coracle_object::time::{Clock, Timestamp, after};
use futures_util::stream::{self, BoxStream, Fuse};
use futures_util::{FutureExt, StreamExt};

use super::{Frame, frame};
use crate::accept::Offer;
use crate::call::Call;
use crate::encode;
use crate::intercept::{Attempt, InterceptedWatch, WatchEnd, WatchOrders};

/// Past this, a lagging watch reads no further ahead, and so lags more.
const MOST_HELD_BYTES: usize = 8 << 20;

type Batches = BoxStream<'static, Vec<Frame>>;

pub(super) fn expose(call: &Call, request: &Request, offer: Offer, batches: Batches) -> Batches {
    let (api, attempt) = (&call.server.api, Attempt::of(call, request, "watch"));
    let interested = call.server.interceptors.iter().filter_map(|interceptor| interceptor.clone().watch(api, &attempt));
    interested.fold(batches, |batches, intercepted| obey(intercepted, api.clock().clone(), offer, batches))
}

fn obey(intercepted: InterceptedWatch, clock: Arc<dyn Clock>, offer: Offer, batches: Batches) -> Batches {
    let watch = Gate { batches: batches.fuse(), intercepted, clock, offer, held: VecDeque::new(), held_bytes: 0 };
    stream::unfold(Some(watch), async |watch| {
        let mut watch = watch?;
        match watch.next().await {
            Ok(frames) => Some((frames, Some(watch))),
            Err(farewell) => Some((vec![farewell?], None)),
        }
    })
    .boxed()
}

struct Gate {
    batches: Fuse<Batches>,
    intercepted: InterceptedWatch,
    clock: Arc<dyn Clock>,
    offer: Offer,
    /// With the time at which each came.
    held: VecDeque<(Timestamp, Vec<Frame>)>,
    held_bytes: usize,
}

fn size(frames: &[Frame]) -> usize {
    frames.as_flattened().iter().map(|part| part.len()).sum()
}

impl Gate {
    /// The next frames, or else the end and any last frame.
    async fn next(&mut self) -> Result<Vec<Frame>, Option<Frame>> {
        loop {
            let WatchOrders { lag, end } = *self.intercepted.orders.borrow_and_update();
            if let Some((_, how)) = end.filter(|(time, _)| *time <= self.clock.now()) {
                return Err(if how == WatchEnd::Expired { self.expiry() } else { None });
            }
            let is_due = |(came, _): &mut (Timestamp, _)| lag.is_zero() || after(*came, lag) <= self.clock.now();
            if let Some((_, frames)) = self.held.pop_front_if(is_due) {
                self.held_bytes -= size(&frames);
                return Ok(frames);
            } else if self.batches.is_done() && self.held.is_empty() {
                return Err(None);
            }
            let due = self.held.front().map(|(came, _)| after(*came, lag));
            let wake = due.into_iter().chain(end.map(|(time, _)| time)).min();
            let alarm = wake.map_or_else(|| std::future::pending().boxed(), |time| self.clock.sleep_until(time));
            tokio::select! {
                biased;
                Ok(()) = self.intercepted.orders.changed() => {}
                () = alarm => {}
                next = self.batches.next(), if !self.batches.is_done() && self.held_bytes < MOST_HELD_BYTES => match next {
                    Some(frames) if lag.is_zero() => return Ok(frames),
                    Some(frames) => {
                        self.held_bytes += size(&frames);
                        self.held.push_back((self.clock.now(), frames));
                    }
                    None => {}
                },
            }
        }
    }

    fn expiry(&self) -> Option<Frame> {
        let status = Status::new(410, "Expired", "too old resource version");
        Some(frame(self.offer.format, "ERROR", &encode::value(&status.to_value(), self.offer).ok()?))
    }
}
