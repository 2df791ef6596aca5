//! Bytes, which Go reads from base64 with line breaks and stray bits, or from a list of numbers.

use base64::Engine as _;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use coracle_object::Value;
use coracle_object::text::to_base64;

use super::error::Problem;

const LENIENT: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub(super) fn normal(value: &Value) -> Result<Option<Value>, Problem> {
    let bytes: Vec<u8> = match value {
        Value::String(text) if is_canonical(text) => return Ok(None),
        Value::String(text) => LENIENT
            .decode(text.replace(['\r', '\n'], ""))
            .map_err(|_| Problem::Message(format!("illegal base64 data at input byte {}", first_fault(text))))?,
        Value::List(items) => items.iter().map(byte).collect::<Result<_, _>>()?,
        _ => return Err(Problem::mismatch(value, None)),
    };
    Ok(Some(to_base64(bytes).into()))
}

fn byte(item: &Value) -> Result<u8, Problem> {
    let number = if item.is_null() { Some(0) } else { item.as_int() };
    number.and_then(|number| number.try_into().ok()).ok_or_else(|| Problem::not_an_integer(item, Some("uint8")))
}

fn is_digit(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/')
}

/// A Secret may be a megabyte, so this decodes nothing, and its loop has no exit that would keep it from SIMD.
fn is_canonical(text: &str) -> bool {
    let digits = match text.as_bytes() {
        [digits @ .., b'A' | b'Q' | b'g' | b'w', b'=', b'='] => digits,
        [digits @ .., last, b'='] if b"AEIMQUYcgkosw048".contains(last) => digits,
        digits => digits,
    };
    text.len().is_multiple_of(4) && digits.iter().fold(true, |valid, byte| valid & is_digit(*byte))
}

/// The offset that Go blames in text that is not base64.
fn first_fault(text: &str) -> usize {
    let mut significant = text.bytes().enumerate().filter(|(_, byte)| !matches!(byte, b'\r' | b'\n')).peekable();
    let digits = std::iter::from_fn(|| significant.next_if(|(_, byte)| is_digit(*byte))).count() % 4;
    match significant.next() {
        None => text.len() - digits,
        Some((_, b'=')) if digits == 3 => significant.next().map_or(text.len(), |(at, _)| at),
        Some((_, b'=')) if digits == 2 => match significant.next() {
            Some((at, second)) if second != b'=' => at - 1,
            _ => significant.next().map_or(text.len(), |(at, _)| at),
        },
        Some((at, _)) => at,
    }
}
