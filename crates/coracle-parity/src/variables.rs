//! `$name` and `$name.path.inside`, in paths, headers and bodies.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use coracle_object::{Map, Value};

use crate::yaml::{self, to_text};

#[derive(Default)]
pub(crate) struct Variables(BTreeMap<String, Value>);

impl Variables {
    pub fn set(&mut self, name: &str, value: Value) {
        self.0.insert(name.to_owned(), value);
    }

    /// Reads YAML, and fills in its variables.
    pub fn value(&self, text: &str) -> Result<Value> {
        self.fill(&yaml::parse(text)?)
    }

    /// Replaces each reference by its text.
    pub fn text(&self, mut text: &str) -> Result<String> {
        let mut filled = String::new();
        while let Some((range, value)) = self.first_reference(text)? {
            filled += &text[..range.start];
            filled += &to_text(value);
            text = &text[range.end..];
        }
        Ok(filled + text)
    }

    /// A string that is one reference and nothing else takes the type of what it refers to.
    fn fill(&self, value: &Value) -> Result<Value> {
        Ok(match value {
            Value::String(text) => match self.first_reference(text)? {
                Some((range, found)) if range.len() == text.len() => found.clone(),
                _ => self.text(text)?.into(),
            },
            Value::List(items) => items.iter().map(|item| self.fill(item)).collect::<Result<Value>>()?,
            Value::Map(map) => {
                let entries = map.iter().map(|(key, child)| Ok((self.text(key)?, self.fill(child)?)));
                entries.collect::<Result<Map>>()?.into()
            }
            scalar => scalar.clone(),
        })
    }

    /// An unknown name is no reference, which lets `$patch` and `$retainKeys` through.
    fn first_reference(&self, text: &str) -> Result<Option<(Range<usize>, &Value)>> {
        for (start, _) in text.match_indices('$') {
            let name = word(&text[start + 1..]);
            let Some(mut value) = self.0.get(name) else { continue };
            let mut end = start + 1 + name.len();
            // Stopping at a scalar keeps the domain of `$ns.example.com` as text.
            while let (Some(rest), Value::Map(_) | Value::List(_)) = (text[end..].strip_prefix('.'), value) {
                let key = word(rest);
                value = key.parse::<usize>().map_or(&value[key], |index| &value[index]);
                end += 1 + key.len();
                ensure!(value.is_set(), "{} is not set", &text[start..end]);
            }
            return Ok(Some((start..end, value)));
        }
        Ok(None)
    }
}

fn word(text: &str) -> &str {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    #[test]
    fn references_keep_their_type_and_unknown_names_stay_text() {
        let mut variables = Variables::default();
        variables.set("ns", value!("one"));
        variables.set("pod", value!({ "ports": [80] }));
        let filled = variables.value("{$patch: replace, host: $ns.example.com, port: $pod.ports.0}").unwrap();
        assert_eq!(filled, value!({ "$patch": "replace", "host": "one.example.com", "port": 80 }));
        assert_eq!(variables.text("$pod.name").unwrap_err().to_string(), "$pod.name is not set");
    }
}
