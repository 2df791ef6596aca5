//! Durations and times.

use jiff::SignedDuration;
use jiff::civil::Date;
use jiff::tz::Offset;

pub use crate::normalize::time::EPOCH;
use crate::normalize::time::parse_local;

/// The time since 1970, and the offset that it was written in. jiff's own `Timestamp` stops short of 9999-12-31, which
/// is how many write "never".
pub type Moment = (SignedDuration, Offset);

/// The start of year 1, Go's zero time.
pub const FIRST_SECOND: i64 = -62_135_596_800;
const SECOND: i64 = 1_000_000_000;

/// The symbols of each unit, the word that OpenAPI's format also takes, and its nanoseconds. Go has no days or weeks.
const UNITS: [(&[&str], &str, i64); 8] = [
    (&["ns"], "nano", 1),
    (&["us", "\u{b5}s", "\u{3bc}s"], "micro", 1_000),
    (&["ms"], "milli", 1_000_000),
    (&["s"], "sec", SECOND),
    (&["m"], "min", 60 * SECOND),
    (&["h"], "hour", 3_600 * SECOND),
    (&["d"], "day", 86_400 * SECOND),
    (&["w"], "week", 604_800 * SECOND),
];

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}

/// `time.ParseDuration`, in nanoseconds.
pub fn duration(text: &str) -> Option<i64> {
    coracle_object::time::parse_duration(text).ok()?.as_nanos().try_into().ok()
}

/// `format: duration`: Go's form, or else the sum of whatever looks like `3 days`.
pub fn schema_duration(text: &str) -> Option<i64> {
    duration(text).or_else(|| {
        let (mut rest, mut total) = (text, None);
        while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
            let (digits, after) = split_while(&rest[start..], |c| c.is_ascii_digit());
            let word;
            (word, rest) = split_while(after.trim_ascii_start(), |c| c.is_ascii_alphabetic() || c == '\u{b5}');
            let word = word.to_ascii_lowercase();
            let symbol = match word.as_str() {
                "hr" => "h",
                "wk" => "w",
                other => other,
            };
            if let Some((.., unit)) =
                UNITS.iter().find(|(symbols, stem, _)| symbols.contains(&symbol) || word.starts_with(stem))
            {
                total = Some(digits.parse::<i64>().ok()?.wrapping_mul(*unit).wrapping_add(total.unwrap_or(0)));
            }
        }
        total
    })
}

/// Whether `text` has a digit wherever `shape` has a zero, and is the same elsewhere.
fn is_shaped(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

/// `2006-01-02`, as midnight in UTC.
pub fn date(text: &str) -> Option<Moment> {
    let date: Date = is_shaped(text, "0000-00-00").then(|| text.parse().ok())??;
    Some((date.duration_since(EPOCH.date()), Offset::UTC))
}

/// `time.RFC3339`, with any fraction.
pub fn rfc3339(text: &str) -> Option<Moment> {
    let (local, offset) = parse_local(text)?;
    Some((local.duration_since(EPOCH) - offset, offset.try_into().ok()?))
}

/// `format: date-time` as an expression reads it: a time without a zone is in UTC.
pub fn date_time(text: &str) -> Option<Moment> {
    rfc3339(text).or_else(|| rfc3339(&format!("{text}Z")))
}
