//! The real time.

use std::pin::Pin;
use std::time::Duration;

use coracle_object::time::{Clock, SignedDuration, Timestamp};

/// Timers count running time and deadlines are by the calendar, so a long sleep looks at the calendar again.
const LONGEST_NAP: Duration = Duration::from_secs(60);

/// Machines' clocks differ by less, and it holds up no CronJob for long.
const SKEW: SignedDuration = SignedDuration::from_secs(60);

/// How far a stored cluster's clock has to be ahead, for a time that it has seen not to be in its future.
pub(crate) fn lead(seen: Timestamp, now: Timestamp) -> SignedDuration {
    Some(seen.duration_since(now)).filter(|lead| *lead > SKEW).unwrap_or_default()
}

pub(crate) struct SystemClock;

impl Clock for SystemClock {
    #[allow(clippy::disallowed_methods, reason = "this is the clock that the rest read")]
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn sleep_until(&self, deadline: Timestamp) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(async move {
            while let Ok(left) = Duration::try_from(deadline.duration_since(self.now()))
                && !left.is_zero()
            {
                tokio::time::sleep(left.min(LONGEST_NAP)).await;
            }
        })
    }
}
