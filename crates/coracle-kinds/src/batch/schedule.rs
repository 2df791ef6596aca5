//! A CronJob's schedule: five fields, a macro such as `@daily`, or `@every 90m`.

use std::ops::RangeInclusive;

use coracle_object::text::parse_int;
use coracle_object::time::{Timestamp, add_seconds, parse_duration};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// How far ahead to look for a date that may never come, such as 30 February.
const YEARS_AHEAD: i16 = 5;

const MACROS: [(&str, &str); 7] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
];

/// Each field's values, and the names of its first ones.
const FIELDS: [(RangeInclusive<i64>, &[&str]); 5] = [
    (0..=59, &[]),
    (0..=23, &[]),
    (1..=31, &[]),
    (1..=12, &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]),
    (0..=6, &["sun", "mon", "tue", "wed", "thu", "fri", "sat"]),
];

#[derive(Clone, Debug)]
pub struct Schedule(Rule);

#[derive(Clone, Debug)]
enum Rule {
    Every { seconds: i64 },
    Calendar([Choice; 5], TimeZone),
}

#[derive(Clone, Copy, Debug, Default)]
struct Choice {
    values: u64,
    /// Written as `*` or `?`, which matters between the two fields for days.
    any: bool,
}

impl Choice {
    fn has(self, value: i8) -> bool {
        self.values >> value & 1 == 1
    }
}

/// The zone of an IANA name, spelled exactly.
pub fn time_zone(name: &str) -> Result<TimeZone, String> {
    let exact = TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name));
    exact.ok_or_else(|| format!("unknown time zone {name}"))
}

impl Schedule {
    /// A leading `TZ=` or `CRON_TZ=` overrides `zone`.
    pub fn parse(text: &str, mut zone: TimeZone) -> Result<Schedule, String> {
        let mut text = text;
        if let Some(rest) = text.strip_prefix("TZ=").or_else(|| text.strip_prefix("CRON_TZ=")) {
            let (name, rest) = rest.split_once(' ').unwrap_or((rest, ""));
            if !["", "Local"].contains(&name) {
                zone = time_zone(name).map_err(|problem| format!("provided bad location {name}: {problem}"))?;
            }
            text = rest.trim();
        }
        if let Some(span) = text.strip_prefix("@every ") {
            let span = parse_duration(span).map_err(|problem| format!("failed to parse duration {text}: {problem}"))?;
            return Ok(Schedule(Rule::Every { seconds: span.as_secs().max(1) }));
        }
        if text.starts_with('@') {
            let known = MACROS.iter().find(|(name, _)| *name == text);
            text = known.ok_or_else(|| format!("unrecognized descriptor: {text}"))?.1;
        }
        let words: Vec<_> = text.split_whitespace().collect();
        if words.len() != FIELDS.len() {
            return Err(format!("expected exactly 5 fields, found {}: [{}]", words.len(), words.join(" ")));
        }
        let mut choices = [Choice::default(); 5];
        for ((word, (bounds, names)), choice) in words.iter().zip(&FIELDS).zip(&mut choices) {
            for term in word.split(',').filter(|term| !term.is_empty()) {
                add_term(choice, term, bounds, names)?;
            }
        }
        Ok(Schedule(Rule::Calendar(choices, zone)))
    }

    /// The first time after `after`. A time that the clocks skip does not come; one that they repeat comes twice.
    pub fn next(&self, after: Timestamp) -> Option<Timestamp> {
        let ([minutes, hours, days, months, weekdays], zone) = match &self.0 {
            Rule::Every { seconds } => return Timestamp::from_second(after.as_second().checked_add(*seconds)?).ok(),
            Rule::Calendar(choices, zone) => (choices, zone),
        };
        let on_day = |local: DateTime| {
            let (day, weekday) = (days.has(local.day()), weekdays.has(local.weekday().to_sunday_zero_offset()));
            months.has(local.month()) && if days.any || weekdays.any { day && weekday } else { day || weekday }
        };
        let last_year = zone.to_datetime(after).year().checked_add(YEARS_AHEAD).filter(|year| *year < 9999)?;
        let mut time = Timestamp::from_second((after.as_second().div_euclid(60) + 1) * 60).ok()?;
        // An empty list of minutes would otherwise be looked for minute by minute.
        if minutes.values == 0 {
            return None;
        }
        loop {
            let local = zone.to_datetime(time);
            time = if local.year() > last_year {
                return None;
            } else if !on_day(local) {
                zone.to_timestamp(local.date().tomorrow().ok()?.into()).ok()?.max(add_seconds(time, 60))
            } else if !hours.has(local.hour()) {
                add_seconds(time, 60 * (60 - i64::from(local.minute())))
            } else if !minutes.has(local.minute()) {
                add_seconds(time, 60)
            } else {
                return Some(time);
            };
        }
    }
}

/// One of `*`, `5`, `1-5` or `mon-fri`, with an optional `/step`.
fn add_term(choice: &mut Choice, term: &str, bounds: &RangeInclusive<i64>, names: &[&str]) -> Result<(), String> {
    let (&least, &most) = (bounds.start(), bounds.end());
    let value = |text: &str| match (least..).zip(names).find(|(_, name)| name.eq_ignore_ascii_case(text)) {
        Some((value, _)) => Ok(value),
        None => number(text),
    };
    let (span, step) = term.split_once('/').map_or((term, None), |(span, step)| (span, Some(step)));
    let ends: Vec<_> = span.split('-').collect();
    let any = matches!(ends[0], "*" | "?");
    let first = if any { least } else { value(ends[0])? };
    let last = match ends[..] {
        _ if any => most,
        [_] if step.is_some() => most,
        [_] => first,
        [_, last] => value(last)?,
        _ => return Err(format!("too many hyphens: {term}")),
    };
    if step.is_some_and(|step| step.contains('/')) {
        return Err(format!("too many slashes: {term}"));
    }
    let step = step.map_or(Ok(1), number)?;
    let problem = match () {
        () if first < least => format!("beginning of range ({first}) below minimum ({least})"),
        () if last > most => format!("end of range ({last}) above maximum ({most})"),
        () if first > last => format!("beginning of range ({first}) beyond end of range ({last})"),
        () if step == 0 => "step of range should be a positive number".to_owned(),
        () => {
            (first..=last).filter(|value| (value - first) % step == 0).for_each(|value| choice.values |= 1 << value);
            choice.any |= any && step == 1;
            return Ok(());
        }
    };
    Err(format!("{problem}: {term}"))
}

fn number(text: &str) -> Result<i64, String> {
    match parse_int("Atoi", text) {
        Ok(negative @ ..0) => Err(format!("negative number ({negative}) not allowed: {text}")),
        parsed => parsed.map_err(|problem| format!("failed to parse int from {text}: {problem}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(schedule: &str, zone: &str, after: &str) -> Option<String> {
        let schedule = Schedule::parse(schedule, time_zone(zone).unwrap()).unwrap();
        schedule.next(after.parse().unwrap()).map(|time| time.to_string())
    }

    #[test]
    fn two_restricted_day_fields_mean_either_day() {
        assert_eq!(next("0 0 13 * fri", "UTC", "2025-01-01T00:00:00Z").unwrap(), "2025-01-03T00:00:00Z");
        assert_eq!(next("0 0 */2 * sat", "UTC", "2025-01-03T00:00:00Z").unwrap(), "2025-01-04T00:00:00Z");
        assert_eq!(next("0 0 13 * ?", "UTC", "2025-01-01T00:00:00Z").unwrap(), "2025-01-13T00:00:00Z");
    }

    #[test]
    fn a_skipped_hour_never_comes_and_a_repeated_one_comes_twice() {
        assert_eq!(next("30 2 * * *", "Europe/Paris", "2025-03-29T12:00:00Z").unwrap(), "2025-03-31T00:30:00Z");
        assert_eq!(next("30 2 * * *", "Europe/Paris", "2025-10-26T00:30:00Z").unwrap(), "2025-10-26T01:30:00Z");
    }

    #[test]
    fn a_date_that_does_not_exist_has_no_next_time() {
        assert_eq!(next("0 0 30 feb *", "UTC", "2025-01-01T00:00:00Z"), None);
        assert_eq!(next(", * * * *", "UTC", "2025-01-01T00:00:00Z"), None);
    }

    #[test]
    fn an_interval_counts_from_the_last_whole_second() {
        assert_eq!(next("@every 1h30m", "UTC", "2025-01-01T00:00:07.5Z").unwrap(), "2025-01-01T01:30:07Z");
    }
}
