//! Timestamps and durations.

use coracle_object::text::quote;
use coracle_object::time::{SignedDuration, Timestamp};
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

use super::ONE;
use crate::eval::{Error, Outcome};
use crate::go;
use crate::value::Val::{self, Duration, Text, Time};

const OVERFLOW: &str = "timestamp overflow";

/// The signatures of a getter, with and without a time zone.
macro_rules! getter {
    ($name:literal) => {
        concat!("timestamp.", $name, "() int; timestamp.", $name, "(string) int")
    };
}

functions! {
    "_+_(timestamp, duration) timestamp; _+_(duration, timestamp) timestamp", ONE,
        [Time(time, offset), Duration(nanos)] | [Duration(nanos), Time(time, offset)] =>
        in_range(time.checked_add(SignedDuration::from_nanos(*nanos)), *offset)?;
    "_-_(timestamp, duration) timestamp", ONE, [Time(time, offset), Duration(nanos)] =>
        in_range(time.checked_sub(SignedDuration::from_nanos(*nanos)), *offset)?;
    "_-_(timestamp, timestamp) duration", ONE, [Time(a, _), Time(b, _)] =>
        Duration((a.as_nanos() - b.as_nanos()).try_into().map_err(|_| "integer overflow")?);
    "_-_(duration, duration) duration", ONE, [Duration(a), Duration(b)] =>
        Duration(a.checked_sub(*b).ok_or("integer overflow")?);

    getter!("getFullYear"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.year());
    getter!("getMonth"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.month() - 1);
    getter!("getDayOfYear"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.day_of_year() - 1);
    getter!("getDayOfMonth"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.day() - 1);
    getter!("getDate"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.day());
    getter!("getDayOfWeek"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.weekday().to_sunday_zero_offset());
    getter!("getHours"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.hour());
    getter!("getMinutes"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.minute());
    getter!("getSeconds"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.second());
    getter!("getMilliseconds"), ONE, [Time(time, _), zone @ ..] => i64::from(civil(time, zone)?.millisecond());
    "duration.getHours() int", ONE, [Duration(nanos)] => nanos / 3_600_000_000_000;
    "duration.getMinutes() int", ONE, [Duration(nanos)] => nanos / 60_000_000_000;
    "duration.getSeconds() int", ONE, [Duration(nanos)] => nanos / 1_000_000_000;
    "duration.getMilliseconds() int", ONE, [Duration(nanos)] => nanos / 1_000_000;
}

pub(super) fn in_range(time: Option<SignedDuration>, offset: Offset) -> Outcome {
    let is_in_range = |time: &SignedDuration| at_offset(*time, 0).is_ok_and(|utc| utc.year() >= 1);
    Ok(Time(time.filter(is_in_range).ok_or(OVERFLOW)?, offset))
}

/// RFC 3339, with as many decimals as it needs.
pub(super) fn print(time: SignedDuration, offset: Offset) -> Option<String> {
    let (local, minutes) = (at_offset(time, offset.seconds().into()).ok()?, offset.seconds().abs() / 60);
    let sign = if offset.is_negative() { '-' } else { '+' };
    Some(if minutes == 0 {
        format!("{local}Z")
    } else {
        format!("{local}{sign}{:02}:{:02}", minutes / 60, minutes % 60)
    })
}

fn at_offset(time: SignedDuration, seconds: i64) -> Result<DateTime, Error> {
    go::EPOCH.checked_add(time.saturating_add(SignedDuration::from_secs(seconds))).map_err(|_| OVERFLOW.into())
}

fn civil(time: &SignedDuration, zone: &[Val]) -> Result<DateTime, Error> {
    match zone {
        [] => at_offset(*time, 0),
        [Text(name)] => at_offset(*time, offset_in(name, *time)?),
        _ => Err(Error::NoOverload),
    }
}

/// In seconds. `zone` is a name from the time zone database, or an offset such as `-08:00`.
fn offset_in(zone: &str, time: SignedDuration) -> Result<i64, String> {
    if let Some((hours, minutes)) = zone.split_once(':') {
        let number = |text: &str| {
            text.parse::<i32>()
                .map(i64::from)
                .map_err(|_| format!("strconv.Atoi: parsing {}: invalid syntax", quote(text)))
        };
        return Ok(number(hours)? * 3600 + number(minutes)? * if zone.starts_with('-') { -60 } else { 60 });
    }
    if matches!(zone, "" | "Local") {
        return Ok(0);
    }
    // jiff ignores case, and Go does not.
    let found = TimeZone::get(zone).ok().filter(|found| found.iana_name() == Some(zone));
    let found = found.ok_or_else(|| format!("unknown time zone {zone}"))?;
    Ok(found.to_offset(Timestamp::from_duration(time).unwrap_or(Timestamp::MAX)).seconds().into())
}
