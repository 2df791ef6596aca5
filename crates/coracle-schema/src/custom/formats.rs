//! The string formats that Kubernetes checks. It ignores all others.

use std::net::IpAddr;
use std::sync::LazyLock;

use coracle_object::ip::{decimal, lenient_v4};
use regex::Regex;

use crate::go::Url;
use crate::go::time::{date, schema_duration};

pub(super) type Format = fn(&str) -> bool;

macro_rules! matching {
    ($pattern:expr) => {{
        static COMPILED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new($pattern).ok());
        |text: &str| COMPILED.as_ref().is_some_and(|regex| regex.is_match(text))
    }};
}

pub fn is_known_format(name: &str) -> bool {
    format_named(name).is_some()
}

/// Dashes in a name do not count: `date-time` is `datetime`.
pub(super) fn format_named(name: &str) -> Option<Format> {
    Some(match name.replace('-', "").as_str() {
        "bsonobjectid" => |text| text.len() == 24 && is_hex(text),
        "uri" => |text| Url::parse_request(text).is_ok(),
        "email" => is_email,
        "hostname" => is_hostname,
        "ipv4" => |text| text.contains('.') && address(text).is_some(),
        "ipv6" => |text| text.contains(':') && text.parse::<IpAddr>().is_ok(),
        "cidr" => is_cidr,
        "mac" => is_mac,
        "uuid" => matching!("(?i-u)^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$"),
        "uuid3" => matching!("(?i-u)^[0-9a-f]{8}-?[0-9a-f]{4}-?3[0-9a-f]{3}-?[0-9a-f]{4}-?[0-9a-f]{12}$"),
        "uuid4" => matching!("(?i-u)^[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}$"),
        "uuid5" => matching!("(?i-u)^[0-9a-f]{8}-?[0-9a-f]{4}-?5[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}$"),
        "isbn" => |text| is_isbn10(text) || is_isbn13(text),
        "isbn10" => is_isbn10,
        "isbn13" => is_isbn13,
        "creditcard" => is_credit_card,
        "ssn" => matching!("^[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}$"),
        "hexcolor" => matching!("^#?([0-9a-fA-F]{3}){1,2}$"),
        "rgbcolor" => is_rgb_color,
        "byte" => matching!("^([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(==|[A-Za-z0-9+/][A-Za-z0-9+/=])$"),
        "password" => |_| true,
        "date" => |text| date(text).is_some(),
        "duration" => |text| schema_duration(text).is_some(),
        "datetime" => is_date_time,
        _ => return None,
    })
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// IPv4 parts may have leading zeros.
fn address(text: &str) -> Option<IpAddr> {
    lenient_v4(text).map(IpAddr::V4).or_else(|| text.parse().ok())
}

fn is_cidr(text: &str) -> bool {
    let parts = text.split_once('/').and_then(|(ip, bits)| address(ip).zip(decimal(bits)));
    parts.is_some_and(|(ip, bits)| bits <= if ip.is_ipv4() { 32 } else { 128 })
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let mut groups = text.split(separator);
        matches!(groups.clone().count() * width / 2, 6 | 8 | 20)
            && groups.all(|group| group.len() == width && is_hex(group))
    })
}

/// An RFC 5322 address, bare or after a display name.
fn is_email(text: &str) -> bool {
    let is_bare = matching!(
        r#"(?x)^([^\x00-\x20\x7f()<>\[\]:;@\\,."]+(\.[^\x00-\x20\x7f()<>\[\]:;@\\,."]+)* | "([^"\\]|\\.)+")
        @([^\x00-\x20\x7f()<>\[\]:;@\\,."]+(\.[^\x00-\x20\x7f()<>\[\]:;@\\,."]+)* | \[[0-9a-fA-F:.]+\])$"#
    );
    let is_name = matching!(r#"^([^<>\[\]:;@\\,"]|"([^"\\]|\\.)*")*$"#);
    let text = text.trim_matches([' ', '\t']);
    let text = text.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')).map_or(text, |(head, _)| head.trim_end());
    let named = text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
    named.map_or_else(|| is_bare(text), |(name, bare)| is_name(name) && is_bare(bare))
}

fn is_hostname(text: &str) -> bool {
    let is_lone_label = matching!(r"^[0-9\p{S}\p{L}]-?[0-9\p{S}\p{L}]*$");
    let is_dotted = matching!(r"^([0-9\p{S}\p{L}]([-0-9\p{S}\p{L}]*[0-9\p{S}\p{L}])?\.)+\p{L}{2,}$");
    text.len() <= 255 && text.split('.').all(|label| label.len() <= 63) && (is_lone_label(text) || is_dotted(text))
}

/// The digits of a book number, of which only the last may be an X.
fn isbn_digits(text: &str, count: usize) -> Option<Vec<u32>> {
    let characters = text.chars().filter(|character| *character != '-' && !character.is_ascii_whitespace());
    let digit = |(index, character): (usize, char)| {
        character.to_digit(10).or((count == 10 && index == 9 && character == 'X').then_some(10))
    };
    characters.enumerate().map(digit).collect::<Option<Vec<_>>>().filter(|digits| digits.len() == count)
}

fn is_isbn10(text: &str) -> bool {
    isbn_digits(text, 10)
        .is_some_and(|digits| digits.iter().zip(1..).map(|(digit, weight)| digit * weight).sum::<u32>() % 11 == 0)
}

fn is_isbn13(text: &str) -> bool {
    let weigh =
        |digits: Vec<u32>| digits.iter().zip([1, 3].repeat(7)).map(|(digit, weight)| digit * weight).sum::<u32>();
    isbn_digits(text, 13).map(weigh).is_some_and(|sum| sum % 10 == 0)
}

fn is_credit_card(text: &str) -> bool {
    let has_issuer = matching!(
        r"(?-u)^(4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}|(2131|1800|35\d{3})\d{11})$"
    );
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    let luhn = |(place, digit): (usize, u8)| u32::from(digit - b'0') << (place % 2);
    has_issuer(&digits) && digits.bytes().rev().enumerate().map(luhn).map(|n| n / 10 + n % 10).sum::<u32>() % 10 == 0
}

fn is_rgb_color(text: &str) -> bool {
    let Some(inside) = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')')) else { return false };
    let is_level = |part: &str| decimal(part).is_some_and(|level| level.to_string() == part);
    inside.split(',').count() == 3 && inside.split(',').map(str::trim_ascii).all(is_level)
}

pub fn is_date_time(text: &str) -> bool {
    let is_time = matching!("^([01][0-9]|2[0-3])(:[0-5][0-9]){2}(.[0-9]+)?([zZ]|[+-][0-9]{2}:[0-9]{2})$");
    let mut parts = text.split(['T', 't']);
    parts.next().and_then(date).is_some() && parts.next().is_some_and(is_time)
}
