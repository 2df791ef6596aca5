//! Strings, whose positions count characters.

use super::{ONE, describe, template};
use crate::cost::Cost;
use crate::eval::{Error, HEAVIEST_VALUE};
use crate::value::Seq;
use crate::value::Val::{self, Int, List, Text};

functions! {
    "string.contains(string) bool", Cost::Contains, [Text(text), Text(part)] => text.contains(part.as_str());
    "string.startsWith(string) bool", Cost::Affix, [Text(text), Text(part)] => text.starts_with(part.as_str());
    "string.endsWith(string) bool", Cost::Affix, [Text(text), Text(part)] => text.ends_with(part.as_str());
    "string.charAt(int) string", ONE, [Text(text), Int(at)] => text[offset(text, *at)?..].chars().take(1).collect::<String>();
    "string.indexOf(string) int", Cost::Traverse, [Text(text), Text(part)] => position(text, text.find(part.as_str()));
    "string.indexOf(string, int) int", Cost::Traverse, [Text(text), Text(part), Int(from)] => {
        if part.is_empty() {
            return Ok(Int(*from));
        }
        let from = offset(text, (*from).min(text.chars().count() as i64))?;
        position(text, text[from..].find(part.as_str()).map(|at| from + at))
    };
    "string.lastIndexOf(string) int", Cost::Traverse, [Text(text), Text(part)] => position(text, text.rfind(part.as_str()));
    "string.lastIndexOf(string, int) int", Cost::Traverse, [Text(text), Text(part), Int(from)] => {
        if part.is_empty() {
            return Ok(Int(*from));
        }
        let from = offset(text, (*from).min(text.chars().count() as i64))?;
        let searched = &text[..text.floor_char_boundary(from + part.len())];
        position(text, searched.rfind(part.as_str()).filter(|_| from < text.len()))
    };
    "string.lowerAscii() string", Cost::Rewrite, [Text(text)] => text.to_ascii_lowercase();
    "string.upperAscii() string", Cost::Rewrite, [Text(text)] => text.to_ascii_uppercase();
    "string.trim() string", Cost::Rewrite, [Text(text)] => text.trim();
    "string.substring(int) string", Cost::Rewrite, [Text(text), Int(start)] => &text[offset(text, *start)?..];
    "string.substring(int, int) string", Cost::Rewrite, [Text(text), Int(start), Int(end)] => match start <= end {
        true => &text[offset(text, *start)?..offset(text, *end)?],
        false => return Err(format!("invalid substring range. start: {start}, end: {end}").into()),
    };
    "string.replace(string, string) string; string.replace(string, string, int) string", Cost::Replace,
        [Text(text), Text(old), Text(new), most @ ..] => replace(text, old, new, limit(most)?)?;
    "string.split(string) list<string>; string.split(string, int) list<string>", Cost::Split,
        [Text(text), Text(separator), most @ ..] => split(text, separator, limit(most)?);
    "list<string>.join() string", Cost::Join, [List(list)] => join(list, "")?;
    "list<string>.join(string) string", Cost::Join, [List(list), Text(separator)] => join(list, separator)?;
    "string.format(list<dyn>) string", Cost::Template, [Text(text), List(values)] => template::fill(text, values)?;
    "strings::quote(string) string", Cost::Quote, [Text(text)] => quote(text);
}

/// The byte offset of a character, or of the end.
fn offset(text: &str, position: i64) -> Result<usize, Error> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    let found = usize::try_from(position).ok().and_then(|position| offsets.nth(position));
    found.ok_or_else(|| format!("index out of range: {position}").into())
}

fn position(text: &str, offset: Option<usize>) -> i64 {
    offset.map_or(-1, |offset| text[..offset].chars().count() as i64)
}

/// An optional last argument, which is no limit when negative.
pub(super) fn limit(argument: &[Val]) -> Result<usize, Error> {
    match argument {
        [] => Ok(usize::MAX),
        [Int(most)] => Ok(usize::try_from(*most).unwrap_or(usize::MAX)),
        _ => Err(Error::NoOverload),
    }
}

fn replace(text: &str, old: &str, new: &str, most: usize) -> Result<String, Error> {
    let added = text.matches(old).take(most).count().saturating_mul(new.len());
    if added > HEAVIEST_VALUE { Err(Error::CostLimit) } else { Ok(text.replacen(old, new, most)) }
}

fn split(text: &str, separator: &str, most: usize) -> Val {
    if !separator.is_empty() {
        return text.splitn(most, separator).collect();
    }
    let starts: Vec<_> = text.char_indices().map(|(offset, _)| offset).take(most).chain([text.len()]).collect();
    starts.windows(2).map(|bounds| &text[bounds[0]..bounds[1]]).collect()
}

fn join(list: &Seq, separator: &str) -> Result<String, Error> {
    let texts = list.iter().map(|item| match item {
        Text(text) => Ok(text),
        other => Err(format!("join: invalid input: {}", describe(&other))),
    });
    Ok(texts.collect::<Result<Vec<_>, _>>()?.join(separator))
}

fn quote(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\x07'..='\x0d' => out.extend(['\\', char::from(b"abtnvfr"[character as usize - 7])]),
            _ => out.push(character),
        }
    }
    out + "\""
}
