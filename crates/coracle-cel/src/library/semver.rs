//! Semantic versions.

use std::sync::Arc;

use coracle_object::text::quote;

use super::ONE;
use crate::cost::Cost;
use crate::value::Val::{self, Bool, Text};

/// Its fields are in the order of precedence. Build metadata has none, and is not kept.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Semver {
    numbers: [u64; 3],
    released: bool,
    prerelease: Vec<Identifier>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

functions! {
    "semver(string) Semver; semver(string, bool) Semver", Cost::Parse(1), [Text(text), lenient @ ..] =>
        Val::Semver(Arc::new(read(text, lenient)?));
    "isSemver(string) bool; isSemver(string, bool) bool", Cost::Parse(1), [Text(text), lenient @ ..] =>
        read(text, lenient).is_ok();
    "Semver.isGreaterThan(Semver) bool", ONE, [Val::Semver(a), Val::Semver(b)] => a > b;
    "Semver.isLessThan(Semver) bool", ONE, [Val::Semver(a), Val::Semver(b)] => a < b;
    "Semver.compareTo(Semver) int", ONE, [Val::Semver(a), Val::Semver(b)] => a.cmp(b);
    "Semver.major() int", ONE, [Val::Semver(version)] => version.numbers[0] as i64;
    "Semver.minor() int", ONE, [Val::Semver(version)] => version.numbers[1] as i64;
    "Semver.patch() int", ONE, [Val::Semver(version)] => version.numbers[2] as i64;
}

pub(crate) fn parse_semver(text: &str) -> crate::eval::Outcome {
    Ok(Val::Semver(Arc::new(parse(text)?)))
}

fn read(text: &str, lenient: &[Val]) -> Result<Semver, String> {
    if !matches!(lenient, [Bool(true)]) {
        return parse(text);
    }
    let without_zeros = |part: &str| match part.trim_start_matches('0') {
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) || part.len() <= 1 && rest == part => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<_> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(without_zeros).collect();
    if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
        return Err("short version cannot contain PreRelease/Build meta data".into());
    }
    parts.resize(3, "0".into());
    parse(&parts.join("."))
}

fn parse(text: &str) -> Result<Semver, String> {
    let [major, minor, rest] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
        return Err(if text.is_empty() { "Version string empty" } else { "No Major.Minor.Patch elements found" }.into());
    };
    let cut = |text, mark| str::split_once(text, mark).map_or((text, None), |(before, after)| (before, Some(after)));
    let (rest, build) = cut(rest, '+');
    let (patch, prerelease) = cut(rest, '-');
    let numbers = [number(major, "Major number")?, number(minor, "Minor number")?, number(patch, "Patch number")?];
    let identifier = |part: &str| match word(part, "Prerelease")? {
        digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            number(&digits, "Numeric PreRelease version").map(Identifier::Number)
        }
        word => Ok(Identifier::Word(word)),
    };
    let prerelease: Vec<_> = prerelease.iter().flat_map(|p| p.split('.')).map(identifier).collect::<Result<_, _>>()?;
    build.iter().flat_map(|build| build.split('.')).try_for_each(|part| word(part, "Build meta data").map(drop))?;
    Ok(Semver { numbers, released: prerelease.is_empty(), prerelease })
}

fn invalid_characters(text: &str, what: &str) -> String {
    format!("Invalid character(s) found in {} {}", what.to_lowercase(), quote(text))
}

fn number(text: &str, what: &str) -> Result<u64, String> {
    let problem = if text.is_empty() { "invalid syntax" } else { "value out of range" };
    match text.as_bytes() {
        bytes if !bytes.iter().all(u8::is_ascii_digit) => Err(invalid_characters(text, what)),
        [b'0', _, ..] => Err(format!("{what} must not contain leading zeroes {}", quote(text))),
        _ => text.parse().map_err(|_| format!("strconv.ParseUint: parsing {}: {problem}", quote(text))),
    }
}

fn word(text: &str, what: &str) -> Result<String, String> {
    match text {
        "" => Err(format!("{what} is empty")),
        _ if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => Ok(text.into()),
        _ => Err(invalid_characters(text, what)),
    }
}
