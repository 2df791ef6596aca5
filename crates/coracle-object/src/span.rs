//! Lengths of time as people give them to Coracle: Go's form, which may start with days.

use std::time::Duration;

use crate::Value;
use crate::text::quote;
use crate::time::{SignedDuration, parse_duration};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Reads `250ms`, `1h30m` or `7d12h`.
pub fn parse(text: &str) -> Result<Duration, String> {
    let read = || {
        let (days, rest) = text.split_once('d').unwrap_or(("0", text));
        let rest = if rest.is_empty() && !text.is_empty() { "0" } else { rest };
        DAY.checked_mul(days.parse().ok()?)?.checked_add(parse_duration(rest).ok()?.try_into().ok()?)
    };
    read().ok_or_else(|| match text.starts_with('-') {
        true => format!("{} is negative, and time only goes forward", quote(text)),
        false => format!("{} is no length of time; write one like 250ms, 90s, 1h30m or 7d", quote(text)),
    })
}

/// Reads a field of a request or a file, where a bare number is the likely mistake.
pub fn of_value(given: &Value) -> Result<Duration, String> {
    given.as_str().map_or_else(|| parse(&given.to_string()), parse)
}

/// What [`parse`] reads back.
pub fn format(span: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(span).unwrap_or(SignedDuration::MAX)).replace(' ', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_reads_back_and_has_a_unit_and_no_sign() {
        for (text, shown) in [("0", "0s"), ("90s", "1m30s"), ("1.5ms", "1ms500µs"), ("7d", "168h"), ("1d1m", "24h1m")]
        {
            assert_eq!(format(parse(text).unwrap()), shown);
            assert_eq!(parse(shown), parse(text));
        }
        assert!(["", "d", "5", "-1s", "-1d", "1d-1s", "soon"].iter().all(|text| parse(text).is_err()));
    }
}
