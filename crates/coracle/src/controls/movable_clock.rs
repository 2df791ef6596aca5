//! The cluster's time: the real time, plus however far it has been advanced.

use std::pin::Pin;
use std::sync::atomic::{AtomicI64, Ordering};

use coracle_object::time::{Clock, SignedDuration, Timestamp};
use tokio::sync::Notify;

use crate::clock::SystemClock;

#[derive(Default)]
pub(crate) struct MovableClock {
    offset_nanos: AtomicI64,
    moved: Notify,
}

impl MovableClock {
    pub fn offset(&self) -> SignedDuration {
        SignedDuration::from_nanos(self.offset_nanos.load(Ordering::Acquire))
    }

    /// It never goes back.
    pub fn raise_offset(&self, offset: SignedDuration) {
        self.offset_nanos.fetch_max(offset.as_nanos().try_into().unwrap_or_default(), Ordering::AcqRel);
        self.moved.notify_waiters();
    }
}

impl Clock for MovableClock {
    fn now(&self) -> Timestamp {
        SystemClock.now().checked_add(self.offset()).unwrap_or(Timestamp::MAX)
    }

    fn real_now(&self) -> Timestamp {
        SystemClock.now()
    }

    fn sleep_until(&self, deadline: Timestamp) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(async move {
            loop {
                // Made before the offset is read, so that no move falls in between.
                let moved = self.moved.notified();
                let real_deadline = deadline.checked_sub(self.offset()).unwrap_or(Timestamp::MIN);
                tokio::select! {
                    () = SystemClock.sleep_until(real_deadline) => return,
                    () = moved => {}
                }
            }
        })
    }
}
