//! What the faults do to a request, as an interceptor.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use coracle_api::Api;
use coracle_object::time::after;
use coracle_object::{Status, Value};
use coracle_store::Scan;
use futures_util::future::{BoxFuture, ready};

use super::{Fault, Faults, Kind, open_watches};
use crate::intercept::{Attempt, InterceptedWatch, Interceptor};
use crate::limits::too_many;

const REFUSALS: [Kind; 3] = [Kind::Conflict, Kind::TooManyRequests, Kind::ServerError];

impl Interceptor for Faults {
    fn is_active(&self) -> bool {
        self.are_set.load(Ordering::Acquire)
    }

    fn before<'a>(&'a self, api: &'a Api, attempt: &'a Attempt) -> BoxFuture<'a, Result<(), Status>> {
        Box::pin(async move {
            // The time is read first, so that whoever sees the fault's count go up can end the delay by moving the clock.
            let now = api.now();
            if let Some(delay) = self.draw(&[Kind::Delay], attempt, |fault| fault.spec.duration) {
                api.clock().sleep_until(after(now, delay)).await;
            }
            let refusal = |fault: &Fault| match fault.spec.kind {
                Kind::Conflict => Status::modified(&attempt.resource.name, &attempt.name),
                Kind::TooManyRequests => too_many(),
                _ => Status::internal(format!("injected by fault {}", fault.id)),
            };
            self.draw(&REFUSALS, attempt, refusal).map_or(Ok(()), Err)
        })
    }

    fn after_write<'a>(
        &'a self,
        _: &'a Api,
        attempt: &'a Attempt,
        outcome: Result<&'a Value, &'a Status>,
    ) -> BoxFuture<'a, Result<(), Status>> {
        let is_lost = attempt.is_write && outcome.is_ok() && self.draw(&[Kind::LostReply], attempt, |_| ()).is_some();
        Box::pin(ready(if is_lost { Err(lost_reply()) } else { Ok(()) }))
    }

    /// Makes a list miss every change since the fault was added, and at least the latest one.
    fn list_revision(&self, api: &Api, attempt: &Attempt) -> Option<u64> {
        let collection = api.store().collection(attempt.resource.stored_name());
        let is_remembered = |revision: u64| {
            let scan = Scan { revision: Some(revision), limit: Some(0), ..Scan::default() };
            collection.page(&scan, |_| true).is_ok()
        };
        let previous = collection.last_change().saturating_sub(1);
        if !is_remembered(previous) {
            return None;
        }
        let added = self.draw(&[Kind::StaleList], attempt, |fault| fault.revision)?;
        Some(if is_remembered(added) { added.min(previous) } else { previous })
    }

    fn watch(self: Arc<Self>, api: &Api, attempt: &Attempt) -> Option<InterceptedWatch> {
        Some(open_watches::register(self, attempt.clone(), api.now()))
    }
}

/// What upstream answers when etcd is slow, whether or not the write was committed.
pub fn lost_reply() -> Status {
    Status::new(504, "Timeout", "Timeout: request did not complete within the allotted timeout")
}
