//! Timestamps as objects hold them, and the clock that everything reads.

use std::pin::Pin;

pub use jiff::{SignedDuration, Timestamp};

use crate::Value;
use crate::text::quote;

/// The only source of time, so that a test can move it.
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    /// The time that the world outside agrees on, however far a test has moved the clock. Certificates go by it.
    fn real_now(&self) -> Timestamp {
        self.now()
    }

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

/// A later time, stopping at the end of the calendar.
pub fn after(time: Timestamp, span: std::time::Duration) -> Timestamp {
    time.checked_add(span).unwrap_or(Timestamp::MAX)
}

/// A span as Go writes it, such as `1h30m` or `-1.5s`, or Go's error.
pub fn parse_duration(text: &str) -> Result<SignedDuration, String> {
    let invalid = || format!("time: invalid duration {}", quote(text));
    let in_number = |character: char| character == '.' || character.is_ascii_digit();
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Ok(SignedDuration::ZERO);
    }
    let mut nanos = 0_i128;
    loop {
        let (number, after) = rest.split_at(rest.find(|character| !in_number(character)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let parts = ["0", whole].concat().parse::<u64>().ok().zip(["0.", fraction].concat().parse::<f64>().ok());
        let (whole, fraction) = parts.filter(|_| !["", "."].contains(&number)).ok_or_else(invalid)?;
        let scale: f64 = match unit {
            "ns" => 1.0,
            "us" | "µs" | "μs" => 1e3,
            "ms" => 1e6,
            "s" => 1e9,
            "m" => 60e9,
            "h" => 3600e9,
            "" => return Err(format!("time: missing unit in duration {}", quote(text))),
            _ => return Err(format!("time: unknown unit {} in duration {}", quote(unit), quote(text))),
        };
        nanos = nanos.saturating_add(i128::from(whole) * scale as i128 + (fraction * scale + 1e-3) as i128);
        if after.is_empty() {
            let nanos = i64::try_from(if text.starts_with('-') { -nanos } else { nanos });
            return nanos.map(SignedDuration::from_nanos).map_err(|_| invalid());
        }
        rest = after;
    }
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
