//! Timestamps as objects hold them, and the clock that everything reads.

use std::pin::Pin;

pub use jiff::{SignedDuration, Timestamp};

use crate::Value;

/// The only source of time, so that a test can move it.
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    /// Resolves once [`Clock::now`] has reached `deadline`.
    fn sleep_until(&self, deadline: Timestamp) -> Pin<Box<dyn Future<Output = ()> + Send + '_>>;
}

/// `metav1.Time`: whole seconds, in UTC.
pub fn format(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// `metav1.MicroTime`.
pub fn format_micro(time: Timestamp) -> String {
    format!("{time:.6}")
}

/// Moves a time by seconds that a user chose, stopping at the ends of the calendar.
pub fn add_seconds(time: Timestamp, seconds: i64) -> Timestamp {
    let end = if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
    time.checked_add(SignedDuration::from_secs(seconds)).unwrap_or(end)
}

impl Value {
    /// The time in a normalised `Time` or `MicroTime` field.
    pub fn time(&self) -> Option<Timestamp> {
        self.as_str()?.parse().ok()
    }
}

impl From<Timestamp> for Value {
    fn from(time: Timestamp) -> Value {
        format(time).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fractions_are_cut_and_never_rounded_up() {
        let time: Timestamp = "2024-01-02T03:04:05.9999999+01:00".parse().unwrap();
        assert_eq!(format(time), "2024-01-02T02:04:05Z");
        assert_eq!(format_micro(time), "2024-01-02T02:04:05.999999Z");
        assert_eq!(add_seconds(time, i64::MAX), Timestamp::MAX);
    }
}
