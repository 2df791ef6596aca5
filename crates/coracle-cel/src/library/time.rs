//! Timestamps and durations.

use coracle_object::time::{SignedDuration, Timestamp};
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

use super::ONE;
use crate::eval::{Error, Outcome};
use crate::go;
use crate::value::Val::{self, Duration, Text, Time};

/// The signatures of a getter, with and without a time zone.
macro_rules! getter {
    ($name:literal) => {
        concat!("timestamp.", $name, "() int; timestamp.", $name, "(string) int")
    };
}

functions! {
    "_+_(timestamp, duration) timestamp; _+_(duration, timestamp) timestamp", ONE,
        [Time(time, offset), Duration(nanos)] | [Duration(nanos), Time(time, offset)] =>
        in_range(time.checked_add(SignedDuration::from_nanos(*nanos)).ok(), *offset)?;
    "_-_(timestamp, duration) timestamp", ONE, [Time(time, offset), Duration(nanos)] =>
        in_range(time.checked_sub(SignedDuration::from_nanos(*nanos)).ok(), *offset)?;
    "_-_(timestamp, timestamp) duration", ONE, [Time(a, _), Time(b, _)] =>
        Duration((a.as_nanosecond() - b.as_nanosecond()).try_into().map_err(|_| "integer overflow")?);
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

pub(super) fn in_range(time: Option<Timestamp>, offset: Offset) -> Outcome {
    time.filter(|time| time.as_second() >= go::FIRST_SECOND)
        .map(|time| Time(time, offset))
        .ok_or_else(|| "timestamp overflow".into())
}

fn civil(time: &Timestamp, zone: &[Val]) -> Result<DateTime, Error> {
    match zone {
        [] => Ok(Offset::UTC.to_datetime(*time)),
        [Text(name)] => Ok(time_zone(name).ok_or_else(|| format!("unknown time zone {name}"))?.to_datetime(*time)),
        _ => Err(Error::NoOverload),
    }
}

/// A name from the time zone database, or an offset such as `-08:00`.
fn time_zone(name: &str) -> Option<TimeZone> {
    let Some((hours, minutes)) = name.split_once(':') else {
        return if matches!(name, "" | "Local") { Some(TimeZone::UTC) } else { TimeZone::get(name).ok() };
    };
    let minutes = i32::from(hours.parse::<i8>().ok()?).abs() * 60 + i32::from(minutes.parse::<u8>().ok()?);
    Offset::from_seconds(if name.starts_with('-') { -60 * minutes } else { 60 * minutes }).ok().map(TimeZone::fixed)
}
