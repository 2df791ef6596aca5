//! Go's ways of printing and of holding bytes in JSON, on which messages and clients depend.

use std::fmt::Write as _;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::Value;

/// Go's `%q`.
pub fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for character in text.chars() {
        let code = u32::from(character);
        let _ = match character {
            '"' | '\\' => write!(out, "\\{character}"),
            '\x07'..='\x0d' => write!(out, "\\{}", char::from(b"abtnvfr"[code as usize - 7])),
            '\0'..='\x1f' | '\x7f' => write!(out, "\\x{code:02x}"),
            _ if is_printable(character) => out.write_char(character),
            '\0'..='\u{ffff}' => write!(out, "\\u{code:04x}"),
            _ => write!(out, "\\U{code:08x}"),
        };
    }
    out.push('"');
    out
}

/// Go's `unicode.IsPrint`, short of knowing which code points are unassigned.
pub fn is_printable(character: char) -> bool {
    let invisible = matches!(
        character,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{e000}'..='\u{f8ff}' | '\u{feff}'
    );
    character == ' ' || !(character.is_control() || character.is_whitespace() || invisible)
}

/// Go's `%v` of decoded JSON: `map[a:[1 2]]`.
pub fn go_value(value: &Value) -> String {
    let spaced = |parts: Vec<String>| parts.join(" ");
    match value {
        Value::Null => "<nil>".to_owned(),
        Value::String(text) => text.to_string(),
        Value::Float(number) if *number != 0.0 && !(1e-4..1e6).contains(&number.abs()) => shortest_float(*number),
        Value::List(list) => format!("[{}]", spaced(list.iter().map(go_value).collect())),
        Value::Map(map) => {
            format!("map[{}]", spaced(map.iter().map(|(key, child)| format!("{key}:{}", go_value(child))).collect()))
        }
        plain => plain.to_string(),
    }
}

/// Go's `%g`.
pub fn shortest_float(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if number.is_nan() => "NaN".into(),
        None => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
    }
}

/// Go's `%#v` of decoded JSON: `map[string]interface {}{"a":1}`.
pub fn go_literal(value: &Value) -> String {
    let parts: Vec<_> = match value {
        Value::Null => return "interface {}(nil)".to_owned(),
        Value::String(text) => return quote(text),
        Value::List(list) => list.iter().map(go_literal).collect(),
        Value::Map(map) => map.iter().map(|(key, child)| format!("{}:{}", quote(key), go_literal(child))).collect(),
        plain => return go_value(plain),
    };
    format!("{}{{{}}}", go_type(value), parts.join(", "))
}

/// Go's `%T` of decoded JSON.
pub fn go_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int64",
        Value::Float(_) => "float64",
        Value::String(_) => "string",
        Value::List(_) => "[]interface {}",
        Value::Map(_) => "map[string]interface {}",
    }
}

/// Several errors as one message: each once, and in brackets when more than one remains.
pub fn aggregate(messages: impl IntoIterator<Item = impl ToString>) -> String {
    let mut seen = std::collections::BTreeSet::new();
    let distinct: Vec<_> = messages.into_iter().map(|m| m.to_string()).filter(|m| seen.insert(m.clone())).collect();
    if distinct.len() > 1 { format!("[{}]", distinct.join(", ")) } else { distinct.concat() }
}

/// The text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|character| character.is_ascii_alphanumeric() || "-_./:+".contains(character));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Go's `omitempty`, for a string.
pub fn unless_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// Byte order, as `cmp` gives it. Keys mostly differ in their first four bytes, which this sees without a call.
#[inline]
pub fn order(a: &str, b: &str) -> std::cmp::Ordering {
    let start = |text: &str| text.as_bytes().first_chunk().copied().map(u32::from_be_bytes);
    match (start(a), start(b)) {
        (Some(one), Some(other)) if one != other => one.cmp(&other),
        _ => a.cmp(b),
    }
}

pub fn to_base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

/// Decodes canonical base64, which is what a normalised object holds.
pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).ok()
}

/// Go's `strconv.ParseBool`.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// A decimal integer, or the error of the function of Go's `strconv` that has this name.
pub fn parse_int(function: &str, text: &str) -> Result<i64, String> {
    use std::num::IntErrorKind::{NegOverflow, PosOverflow};
    text.parse().map_err(|error: std::num::ParseIntError| {
        let problem =
            if matches!(error.kind(), PosOverflow | NegOverflow) { "value out of range" } else { "invalid syntax" };
        format!("strconv.{function}: parsing {}: {problem}", quote(text))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_escapes_what_a_terminal_would_act_on() {
        assert_eq!(quote("a\"\n\x1b[é\u{a0}"), r#""a\"\n\x1b[é\u00a0""#);
    }

    #[test]
    fn an_aggregate_drops_repeats() {
        assert_eq!(aggregate(["a", "a"]), "a");
        assert_eq!(aggregate(["a", "b", "a"]), "[a, b]");
    }
}
