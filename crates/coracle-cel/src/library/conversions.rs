//! Turning one type into another.

use coracle_object::text::{parse_bool, shortest_float};
use coracle_object::time::SignedDuration;
use jiff::tz::Offset;

use super::ONE;
use crate::cost::Cost;
use crate::eval::Error;
use crate::go;
use crate::value::Val::{self, Bool, Bytes, Double, Duration, Int, Text, Time, Uint};

functions! {
    "dyn(A) dyn", ONE, [value] => value.clone();
    "type(A) type<A>", ONE, [value] => Val::Type(value.type_name());

    "bool(bool) bool", ONE, [Bool(flag)] => *flag;
    "bool(string) bool", ONE, [Text(text)] => parse_bool(text).ok_or_else(|| unreadable("bool"))?;
    "bytes(bytes) bytes", ONE, [bytes @ Bytes(_)] => bytes.clone();
    "bytes(string) bytes", Cost::Encode, [Text(text)] => Bytes(text.as_bytes().into());
    "{double|int|uint} double($) double", ONE, [number] => number.as_double().ok_or(Error::NoOverload)?;
    "double(string) double", ONE, [Text(text)] => go::float(text).ok_or_else(|| unreadable("double"))?;

    "{int|duration} int($) int", ONE, [Int(number) | Duration(number)] => *number;
    "int(uint) int", ONE, [Uint(number)] => i64::try_from(*number).map_err(|_| "integer overflow")?;
    "int(double) int", ONE, [Double(number)] =>
        (number.abs() < i64::MAX as f64).then_some(*number as i64).ok_or("integer overflow")?;
    "int(string) int", ONE, [Text(text)] => text.parse::<i64>().map_err(|_| unreadable("int"))?;
    "int(timestamp) int", ONE, [Time(time, _)] => time.as_nanos().div_euclid(1_000_000_000) as i64;
    "uint(uint) uint", ONE, [Uint(number)] => *number;
    "uint(int) uint", ONE, [Int(number)] => u64::try_from(*number).map_err(|_| "unsigned integer overflow")?;
    "uint(double) uint", ONE, [Double(number)] =>
        (0.0..u64::MAX as f64).contains(number).then_some(*number as u64).ok_or("unsigned integer overflow")?;
    "uint(string) uint", ONE, [Text(text)] =>
        text.parse::<u64>().ok().filter(|_| !text.starts_with('+')).ok_or_else(|| unreadable("uint"))?;

    "{string|bool|double|duration|int|timestamp|uint|IP|CIDR} string($) string", ONE,
        [value] => as_text(value).ok_or(Error::NoOverload)?;
    "string(bytes) string", Cost::Decode, [Bytes(bytes)] =>
        str::from_utf8(bytes).map_err(|_| "invalid UTF-8 in bytes, cannot convert to string")?;

    "{duration|int} duration($) duration", ONE, [Duration(nanos)] => Duration(*nanos);
    "duration(string) duration", ONE, [Text(text)] =>
        Duration(go::duration(text).ok_or_else(|| unreadable("google.protobuf.Duration"))?);
    "timestamp(timestamp) timestamp", ONE, [time @ Time(..)] => time.clone();
    "timestamp(int) timestamp", ONE, [Int(seconds)] => super::time::in_range(Some(SignedDuration::from_secs(*seconds)), Offset::UTC)?;
    "timestamp(string) timestamp", ONE, [Text(text)] => {
        let (time, offset) = go::rfc3339(text).ok_or_else(|| unreadable("google.protobuf.Timestamp"))?;
        super::time::in_range(Some(time), offset)?
    };
}

fn unreadable(target: &str) -> Error {
    format!("type conversion error from 'string' to '{target}'").into()
}

/// What `string()` gives.
pub(super) fn as_text(value: &Val) -> Option<String> {
    Some(match value {
        Text(text) => text.to_string(),
        Bool(flag) => flag.to_string(),
        Int(number) => number.to_string(),
        Uint(number) => number.to_string(),
        Double(number) => shortest_float(*number),
        Duration(nanos) => format!("{}s", (nanos / 1_000_000_000) as f64 + (nanos % 1_000_000_000) as f64 / 1e9),
        Time(time, offset) => super::time::print(*time, *offset)?,
        Val::Ip(address) => address.to_string(),
        Val::Cidr(cidr) => cidr.to_string(),
        _ => return None,
    })
}

/// A value as an error names it.
pub(crate) fn describe(value: &Val) -> String {
    as_text(value).unwrap_or_else(|| value.type_name().into())
}
