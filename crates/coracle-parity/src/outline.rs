//! Trees, and the differences between two, as short lines.

use coracle_object::Value;

use crate::path::join;

const WIDTH: usize = 116;

/// JSON without Go's escapes for HTML, which would garble every mask.
pub fn readable(value: &Value) -> String {
    value.to_string().replace("\\u003c", "<").replace("\\u003e", ">").replace("\\u0026", "&")
}

/// One line for each largest part of `value` that fits on one.
pub(crate) fn outline(path: &str, value: &Value) -> Vec<String> {
    let line = if path.is_empty() { readable(value) } else { format!("{path}: {}", readable(value)) };
    match value {
        _ if line.len() <= WIDTH || value.is_zero() => vec![line],
        Value::Map(map) => map.iter().flat_map(|(key, child)| outline(&join(path, key), child)).collect(),
        Value::List(items) => {
            items.iter().enumerate().flat_map(|(index, item)| outline(&join(path, &index.to_string()), item)).collect()
        }
        _ => vec![line],
    }
}

/// A place where two trees differ. `None` is an absent key, which is not the same as null.
#[derive(Debug, PartialEq)]
pub struct Change {
    pub path: String,
    pub from: Option<Value>,
    pub to: Option<Value>,
}

pub fn changes(from: &Value, to: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    collect(String::new(), Some(from), Some(to), &mut found);
    found
}

fn collect(path: String, from: Option<&Value>, to: Option<&Value>, found: &mut Vec<Change>) {
    match (from, to) {
        _ if from == to => {}
        (Some(Value::Map(from)), Some(Value::Map(to))) => {
            let mut keys: Vec<_> = from.keys().chain(to.keys().filter(|key| !from.contains_key(key))).collect();
            keys.sort();
            keys.into_iter().for_each(|key| collect(join(&path, key), from.get(key), to.get(key), found));
        }
        (Some(Value::List(from)), Some(Value::List(to))) => {
            for index in 0..from.len().max(to.len()) {
                collect(join(&path, &index.to_string()), from.get(index), to.get(index), found);
            }
        }
        _ => found.push(Change { path, from: from.cloned(), to: to.cloned() }),
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    #[test]
    fn an_absent_key_differs_from_a_null_one() {
        let found = changes(&value!({ "a": [{ "b.c": null }], "d": 1 }), &value!({ "a": [{}], "d": 1 }));
        assert_eq!(found, [Change { path: r#"a.0."b.c""#.to_owned(), from: Some(Value::Null), to: None }]);
    }
}
