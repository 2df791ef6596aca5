//! The pause before a failed Pod is replaced.

use coracle_object::time::{Timestamp, add_seconds};

use super::pods::End;

const FIRST_SECONDS: i64 = 10;
const LONGEST_SECONDS: i64 = 600;

/// The failures since the last success.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Backoff {
    pub failures: i64,
    pub last_failure: Option<Timestamp>,
}

impl Backoff {
    pub fn record(&mut self, end: End, at: Timestamp) {
        match end {
            End::Failure => {
                *self = Backoff { failures: self.failures + 1, last_failure: self.last_failure.max(Some(at)) }
            }
            End::Success if self.last_failure <= Some(at) => *self = Backoff::default(),
            End::Success => {}
        }
    }

    /// When the next Pod may start.
    pub fn until(self) -> Timestamp {
        let seconds = (FIRST_SECONDS << (self.failures - 1).clamp(0, 10)).min(LONGEST_SECONDS);
        self.last_failure.map_or(Timestamp::MIN, |failed| add_seconds(failed, seconds))
    }
}
