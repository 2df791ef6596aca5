//! Measuring from the times in a Pod's status.

use std::time::Duration;

use coracle_object::Value;
use coracle_object::time::{Timestamp, after};

use crate::engine::Plan;

pub struct Stopwatch<'a> {
    pub now: Timestamp,
    /// A status holds whole seconds. This is what they lost, without which a wait could end a second early.
    pub fraction: Duration,
    pub plan: &'a mut Plan,
}

impl Stopwatch<'_> {
    /// Whether `span` has gone by since a time in the status. If it has not, the Pod is planned again then.
    pub fn has_passed(&mut self, since: &Value, span: Duration) -> bool {
        let end = |since| after(since, span.saturating_add(self.fraction));
        span.is_zero() || since.time().map(end).is_none_or(|end| self.plan.has_reached(end, self.now))
    }

    pub fn elapsed(&self, since: &Value) -> Duration {
        let elapsed = since.time().map(|since| self.now.duration_since(after(since, self.fraction)));
        elapsed.and_then(|elapsed| elapsed.try_into().ok()).unwrap_or_default()
    }
}
