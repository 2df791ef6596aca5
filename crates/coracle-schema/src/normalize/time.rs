//! Times as Go reads them: RFC 3339, in capitals, with no leap second, and with its own messages.

use std::fmt::Write as _;
use std::ops::RangeInclusive;

use coracle_object::Value;
use jiff::civil::{Date, DateTime, datetime};
use jiff::{SignedDuration, civil};

/// Go's zero time, which prints as null.
const ZERO: DateTime = datetime(1, 1, 1, 0, 0, 0, 0);
pub const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);

/// The normal form of a time, or `None` if it is in that form.
pub fn normal(text: &str, micro: bool) -> Result<Option<Value>, String> {
    let time = parse(text, micro)?;
    let spelt_normally = text.len() == if micro { 27 } else { 20 } && text.ends_with('Z') && !text.contains(',');
    Ok((!spelt_normally || time == ZERO).then(|| print(time, micro)))
}

pub(crate) fn print(time: DateTime, micro: bool) -> Value {
    if time == ZERO { Value::Null } else { format!("{time:.digits$}Z", digits = if micro { 6 } else { 0 }).into() }
}

/// The time in UTC. A `MicroTime` must have exactly six decimals; a `Time` may have any, and loses them.
pub(crate) fn parse(text: &str, micro: bool) -> Result<DateTime, String> {
    let layout = if micro { "2006-01-02T15:04:05.000000Z07:00" } else { "2006-01-02T15:04:05Z07:00" };
    Scanner(text).time(micro).map_err(|fault| {
        let text = quote(text);
        match fault {
            Fault::Part(rest, part) => {
                format!(r#"parsing time {text} as "{layout}": cannot parse {} as "{part}""#, quote(rest))
            }
            Fault::Range(part) => format!("parsing time {text}: {part} out of range"),
            Fault::Extra(rest) => format!("parsing time {text}: extra text: {}", quote(rest)),
        }
    })
}

/// The time as it is written, with its fraction, and its offset from UTC.
pub(crate) fn parse_local(text: &str) -> Option<(DateTime, SignedDuration)> {
    Scanner(text).local_time(false).ok()
}

enum Fault<'a> {
    /// The text that is left, and the part of the layout that it does not start with.
    Part(&'a str, &'static str),
    Range(&'static str),
    Extra(&'a str),
}

struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn time(self, micro: bool) -> Result<DateTime, Fault<'a>> {
        let (local, offset) = self.local_time(micro)?;
        let dropped = SignedDuration::from_nanos(if micro { 0 } else { local.subsec_nanosecond().into() });
        local.checked_sub(offset + dropped).ok().filter(|utc| utc.year() >= 0).ok_or(Fault::Range("year"))
    }

    fn local_time(mut self, micro: bool) -> Result<(DateTime, SignedDuration), Fault<'a>> {
        let year = self.number(4..=4, "2006")?;
        let month = within(self.literal("-")?.number(2..=2, "01")?, 1..=12, "month")?;
        let day = self.literal("-")?.number(2..=2, "02")?;
        let hour = within(self.literal("T")?.number(1..=2, "15")?, 0..=23, "hour")?;
        let minute = within(self.literal(":")?.number(2..=2, "04")?, 0..=59, "minute")?;
        let second = within(self.literal(":")?.number(2..=2, "05")?, 0..=59, "second")?;
        let nanos = self.fraction(micro)?;
        let offset = self.zone()?;
        if !self.0.is_empty() {
            return Err(Fault::Extra(self.0));
        }
        let date = Date::new(year as i16, month, day as i8).map_err(|_| Fault::Range("day"))?;
        Ok((date.to_datetime(civil::time(hour, minute, second, nanos)), offset))
    }

    fn literal(&mut self, part: &'static str) -> Result<&mut Self, Fault<'a>> {
        self.0 = self.0.strip_prefix(part).ok_or(Fault::Part(self.0, part))?;
        Ok(self)
    }

    fn number(&mut self, width: RangeInclusive<usize>, part: &'static str) -> Result<i32, Fault<'a>> {
        let count = self.0.bytes().take(*width.end()).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(count);
        if !width.contains(&count) {
            return Err(Fault::Part(self.0, part));
        }
        self.0 = rest;
        Ok(digits.bytes().fold(0, |number, digit| number * 10 + i32::from(digit - b'0')))
    }

    /// In nanoseconds.
    fn fraction(&mut self, micro: bool) -> Result<i32, Fault<'a>> {
        let decimals = self.0.strip_prefix(['.', ',']).filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if !micro {
            let Some(decimals) = decimals else { return Ok(0) };
            self.0 = decimals.trim_start_matches(|c: char| c.is_ascii_digit());
            let digits = decimals.bytes().take_while(u8::is_ascii_digit).chain([b'0'; 9]).take(9);
            return Ok(digits.fold(0, |nanos, digit| nanos * 10 + i32::from(digit - b'0')));
        }
        let before = std::mem::replace(&mut self.0, decimals.unwrap_or_default());
        self.number(6..=6, "").map(|micros| micros * 1000).map_err(|_| Fault::Part(before, ".000000"))
    }

    fn zone(&mut self) -> Result<SignedDuration, Fault<'a>> {
        let before = self.0;
        if self.literal("Z").is_ok() {
            return Ok(SignedDuration::ZERO);
        }
        let mut parts = || {
            let sign = if self.literal("-").is_ok() { -1 } else { self.literal("+").map(|_| 1)? };
            Ok((sign, self.number(2..=2, "")?, self.literal(":")?.number(2..=2, "")?))
        };
        let (sign, hours, minutes) = parts().map_err(|_: Fault| Fault::Part(before, "Z07:00"))?;
        let minutes = within(minutes, 0..=60, "time zone offset minute")?;
        let hours = within(hours, 0..=24, "time zone offset hour")?;
        Ok(SignedDuration::from_mins(sign * (i64::from(hours) * 60 + i64::from(minutes))))
    }
}

fn within<'a>(number: i32, range: RangeInclusive<i32>, part: &'static str) -> Result<i8, Fault<'a>> {
    if range.contains(&number) { Ok(number as i8) } else { Err(Fault::Range(part)) }
}

/// Go's time package quotes by itself, byte by byte.
fn quote(text: &str) -> String {
    let mut out = String::from('"');
    for byte in text.bytes() {
        let _ = match byte {
            b'"' | b'\\' => write!(out, "\\{}", char::from(byte)),
            b' '..=b'~' => out.write_char(byte.into()),
            _ => write!(out, "\\x{byte:02x}"),
        };
    }
    out + "\""
}
