//! Plain YAML 1.2, read by a parser that is not the one under test.

use anyhow::{Result, bail};
use coracle_object::{Map, Value};
use saphyr::{LoadableYamlNode, ScalarOwned, YamlOwned};

/// The first document of `text`, or null if it has none.
pub fn parse(text: &str) -> Result<Value> {
    Ok(documents(text)?.into_iter().next().unwrap_or_default())
}

pub fn documents(text: &str) -> Result<Vec<Value>> {
    YamlOwned::load_from_str(text)?.iter().map(convert).collect()
}

fn convert(node: &YamlOwned) -> Result<Value> {
    Ok(match node {
        YamlOwned::Value(ScalarOwned::Null) => Value::Null,
        YamlOwned::Value(ScalarOwned::Boolean(flag)) => Value::Bool(*flag),
        YamlOwned::Value(ScalarOwned::Integer(number)) => Value::Int(*number),
        YamlOwned::Value(ScalarOwned::FloatingPoint(number)) => Value::Float(number.0),
        YamlOwned::Value(ScalarOwned::String(text)) => text.into(),
        YamlOwned::Sequence(items) => items.iter().map(convert).collect::<Result<Value>>()?,
        YamlOwned::Mapping(entries) => {
            let entry = |(key, value)| Ok((to_text(&convert(key)?), convert(value)?));
            entries.iter().map(entry).collect::<Result<Map>>()?.into()
        }
        other => bail!("only plain values are read, not {other:?}"),
    })
}

/// A string as it is, and anything else as JSON.
pub(crate) fn to_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
