//! serde_json's parser, building our tree and noting repeated keys.

use std::fmt;
use std::io::{BufReader, Read};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use crate::{List, Map, Str, Value};

/// Text that is not JSON.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct JsonError {
    /// The cause, in the words of Go's decoder where it has them.
    pub problem: String,
    pub line: usize,
}

/// A document, and the paths of keys that it gave more than once. The last value of such a key is kept.
#[derive(Debug)]
pub struct Parsed {
    pub value: Value,
    pub duplicates: Vec<String>,
}

pub fn from_slice(text: &[u8]) -> Result<Value, JsonError> {
    parse(text).map(|parsed| parsed.value)
}

pub fn parse(text: &[u8]) -> Result<Parsed, JsonError> {
    // Go reads broken UTF-8 as replacement characters.
    let text = std::str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Into::into);
    let mut builder = Builder::new(false);
    let mut parser = serde_json::Deserializer::from_str(&text);
    let parsed = (&mut builder).deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
    let value = parsed.map_err(|error| JsonError { problem: in_go_words(&error, &text), line: error.line() })?;
    let duplicates = builder.duplicates.into_iter().map(|path| path.trim_start_matches('.').to_owned()).collect();
    Ok(Parsed { value, duplicates })
}

/// Every document of a stream, whose text is never in memory whole. An object shares what it can with the one before
/// it, in a list or in the stream, so that a cluster's dump takes as little memory as the cluster.
pub fn documents(stream: &mut dyn Read) -> Result<Vec<Value>, JsonError> {
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(stream));
    let (mut builder, mut documents) = (Builder::new(true), Vec::new());
    let failed = |error: serde_json::Error| {
        let place = format!(" at line {} column {}", error.line(), error.column());
        JsonError { problem: error.to_string().replace(&place, ""), line: error.line() }
    };
    while let Err(more) = parser.end() {
        if more.is_io() {
            return Err(failed(more));
        }
        let mut document = (&mut builder).deserialize(&mut parser).map_err(failed)?;
        documents.last().inspect(|previous| document.share_with(previous));
        documents.push(document);
    }
    Ok(documents)
}

fn in_go_words(error: &serde_json::Error, text: &str) -> String {
    const PLACES: [(&str, &str); 9] = [
        ("expected value", "looking for beginning of value"),
        ("key must be a string", "looking for beginning of object key string"),
        ("expected `:`", "after object key"),
        ("expected `,` or `}`", "after object key:value pair"),
        ("expected `,` or `]`", "after array element"),
        ("trailing characters", "after top-level value"),
        ("invalid escape", "in string escape code"),
        ("invalid number", "in numeric literal"),
        ("expected ident", "in literal"),
    ];
    if error.is_eof() {
        return "unexpected end of JSON input".to_owned();
    }
    let message = error.to_string();
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let culprit = line.get(error.column().saturating_sub(1)..).and_then(|rest| rest.chars().next());
    let place = match culprit {
        Some('}') if message.starts_with("trailing comma") => Some(PLACES[1].1),
        Some(']') if message.starts_with("trailing comma") => Some(PLACES[0].1),
        _ => PLACES.iter().find(|(ours, _)| message.starts_with(ours)).map(|(_, theirs)| *theirs),
    };
    match (culprit, place) {
        (Some(culprit), Some(place)) => format!("invalid character {culprit:?} {place}"),
        _ => message,
    }
}

/// Children wait on shared stacks, so that each collection is allocated once, at its exact size.
struct Builder {
    entries: Vec<(Str, Value)>,
    items: Vec<Value>,
    duplicates: Vec<String>,
    /// Whether the items of an outermost list share their equal parts.
    shares: bool,
}

impl Builder {
    const MOST_DUPLICATES: usize = 100;

    fn new(shares: bool) -> Builder {
        Builder { entries: Vec::with_capacity(32), items: Vec::with_capacity(16), duplicates: Vec::new(), shares }
    }

    /// Puts a step in front of the duplicates found since `first`.
    fn found_under(&mut self, first: usize, step: fmt::Arguments<'_>) {
        for path in &mut self.duplicates[first..] {
            *path = format!("{step}{path}");
        }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or(Value::Float(number as f64), Value::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let (start, shares) = (self.items.len(), std::mem::take(&mut self.shares));
        loop {
            let known = self.duplicates.len();
            let Some(mut item) = items.next_element_seed(&mut *self)? else { break };
            if shares && let Some(previous) = self.items.last() {
                item.share_with(previous);
            }
            let index = self.items.len() - start;
            self.found_under(known, format_args!("[{index}]"));
            self.items.push(item);
        }
        self.shares = shares;
        Ok(List::from(self.items.drain(start..).collect::<Vec<_>>()).into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let start = self.entries.len();
        while let Some(key) = entries.next_key_seed(&mut *self)? {
            let (key, known) = (key.to_str(), self.duplicates.len());
            let value = entries.next_value_seed(&mut *self)?;
            self.found_under(known, format_args!(".{key}"));
            self.entries.push((key, value));
        }
        let map = Map::from_entries(self.entries.drain(start..).collect(), |key| {
            let path = format!(".{key}");
            if self.duplicates.len() < Builder::MOST_DUPLICATES && self.duplicates.last() != Some(&path) {
                self.duplicates.push(path);
            }
        });
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_keys_are_named_and_the_last_one_wins() {
        let parsed = parse(br#"{"a":[0,{"k":1,"k":2,"k":3}],"b":1,"b":2}"#).unwrap();
        assert_eq!(parsed.value.to_string(), r#"{"a":[0,{"k":3}],"b":2}"#);
        assert_eq!(parsed.duplicates, ["a[1].k", "b"]);
    }

    #[test]
    fn syntax_errors_read_as_in_go() {
        let problem = |text: &str| parse(text.as_bytes()).unwrap_err().problem;
        assert_eq!(problem(r#"{"a":"#), "unexpected end of JSON input");
        assert_eq!(problem(r#"{"a":1,}"#), "invalid character '}' looking for beginning of object key string");
        assert_eq!(problem("{\"a\":1}\nx"), "invalid character 'x' after top-level value");
    }

    #[test]
    fn deep_nesting_is_an_error_and_not_a_stack_overflow() {
        assert!(parse("[".repeat(100_000).as_bytes()).unwrap_err().problem.contains("recursion limit"));
    }
}
