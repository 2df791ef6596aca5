//! Text formats as Go's standard library reads and writes them.

use std::net::IpAddr;

use coracle_object::text::quote;

pub(crate) use coracle_schema::go::Url;
pub(crate) use coracle_schema::go::time::{EPOCH, FIRST_SECOND, date, date_time, duration, rfc3339, schema_duration};

/// `strconv.ParseFloat`, in decimal. Rust's own reads too large a number as infinity, and a NaN with a sign.
pub(crate) fn float(text: &str) -> Option<f64> {
    let is_between_digits = |(at, _): (usize, _)| {
        text[..at].ends_with(|c: char| c.is_ascii_digit()) && text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    };
    let number: f64 = text.match_indices('_').all(is_between_digits).then(|| text.replace('_', "").parse().ok())??;
    let is_too_large = number.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
    (!(is_too_large || number.is_nan() && text.starts_with(['+', '-']))).then_some(number)
}

/// `netip.ParseAddr`, without zones.
pub(crate) fn ip_address(text: &str) -> Result<IpAddr, String> {
    text.parse().map_err(|_| {
        let dotted = text.chars().find(|c| matches!(c, '.' | ':')) == Some('.');
        let problem = if dotted { ipv4_problem(text) } else { "unable to parse IP".into() };
        format!("ParseAddr({}): {problem}", quote(text))
    })
}

fn ipv4_problem(text: &str) -> String {
    let mut rest = text;
    for count in 1..=4 {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        return match after.strip_prefix('.') {
            _ if digits.len() > 1 && digits.starts_with('0') => "IPv4 field has octet with leading zero".into(),
            _ if !digits.is_empty() && digits.parse::<u8>().is_err() => "IPv4 field has value >255".into(),
            None if after.is_empty() => "IPv4 address too short".into(),
            None => format!("unexpected character (at {})", quote(after)),
            Some(next) if digits.is_empty() || next.is_empty() => {
                format!("IPv4 field must have at least one digit (at {})", quote(after))
            }
            Some(_) if count == 4 => break,
            Some(next) => {
                rest = next;
                continue;
            }
        };
    }
    "IPv4 address too long".into()
}
