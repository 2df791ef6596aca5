//! Block-style YAML that reads back as the same value under YAML 1.1 and 1.2.

use super::scalar;
use crate::Value;
use crate::text::{is_printable, quote};

pub fn to_string(value: &Value) -> String {
    let mut out = String::new();
    write(&mut out, value, 0);
    out
}

/// Writes from the current column, which is `indent` for a collection, to the end of the last line.
fn write(out: &mut String, value: &Value, indent: usize) {
    let pad = |out: &mut String, width: usize| out.extend(std::iter::repeat_n(' ', width));
    match value {
        Value::List(list) if !list.is_empty() => {
            for (index, item) in list.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                write(out, item, indent + 2);
            }
        }
        Value::Map(map) if !map.is_empty() => {
            for (index, (key, child)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                let key = string(key);
                // A simple key may not be longer than 1,024 characters.
                if key.len() > 1000 {
                    out.push_str(&format!("? {key}\n"));
                    pad(out, indent);
                } else {
                    out.push_str(&key);
                }
                let nested = match child {
                    Value::Map(map) if !map.is_empty() => Some(indent + 2),
                    Value::List(list) if !list.is_empty() => Some(indent),
                    _ => None,
                };
                out.push_str(if nested.is_some() { ":\n" } else { ": " });
                pad(out, nested.unwrap_or_default());
                write(out, child, nested.unwrap_or(indent + 2));
            }
        }
        Value::String(text) if indent > 0 && suits_a_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                pad(out, if line.is_empty() { 0 } else { indent });
                out.push_str(line);
                out.push('\n');
            }
        }
        Value::String(text) => out.push_str(&(string(text) + "\n")),
        other => out.push_str(&format!("{other}\n")),
    }
}

fn suits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.ends_with(' ')
        && !text.contains(" \n")
        && text.chars().all(|character| character == '\n' || is_printable(character))
}

fn string(text: &str) -> String {
    let is_date_or_time = text.starts_with(|c: char| c.is_ascii_digit())
        && (text.as_bytes().get(4) == Some(&b'-')
            || text.chars().all(|c| c.is_ascii_digit() || ":._".contains(c)) && text.contains(':'));
    let plain = text.starts_with(|c: char| c.is_alphanumeric() || "/_$(".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_printable)
        && !is_date_or_time
        && scalar::resolve(text) == text;
    if plain { text.to_owned() } else { quote(text) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::{Map, json, yaml};

    fn text() -> impl Strategy<Value = String> {
        prop_oneof!["[-a0.:# \n\"'|y]{0,6}", "(no|null|1e3|0x1|<<|2024-01-01)", ".{0,4}"]
    }

    fn tree() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), text().prop_map(Value::from)];
        leaf.prop_recursive(4, 32, 4, |inner| {
            let entries = prop::collection::vec((text(), inner.clone()), 0..4);
            prop_oneof![
                prop::collection::vec(inner, 0..4).prop_map(Value::from),
                entries.prop_map(|entries| Map::from_iter(entries).into()),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_is_written_reads_back_the_same(value in tree()) {
            prop_assert_eq!(&yaml::first_document(to_string(&value).as_bytes())?.value, &value);
            prop_assert_eq!(&json::from_slice(&json::to_vec(&value))?, &value);
        }
    }
}
