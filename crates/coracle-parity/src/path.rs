//! Paths into a reply, such as `items.*.status.conditions.type=Ready.status`.

use std::sync::LazyLock;

use coracle_object::{Map, Value};
use regex::Regex;

use crate::yaml::to_text;

/// The segments of a path. Double quotes keep dots inside a segment, and `.` alone is the whole.
pub(crate) fn segments(path: &str) -> Vec<String> {
    static SEGMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?:"[^"]*"|[^."])+"#).expect("a valid pattern"));
    SEGMENT.find_iter(path).map(|segment| segment.as_str().replace('"', "")).collect()
}

/// Adds a key to a path, in the form that [`segments`] reads.
pub(crate) fn join(path: &str, key: &str) -> String {
    let dot = if path.is_empty() { "" } else { "." };
    if key.is_empty() || key.contains(['.', ' ']) {
        format!("{path}{dot}\"{key}\"")
    } else {
        format!("{path}{dot}{key}")
    }
}

/// What a path leads to: null if nothing, and a list if it passes a `*`.
pub(crate) fn pick(value: &Value, path: &str) -> Value {
    follow(value, &segments(path))
}

fn follow(value: &Value, path: &[String]) -> Value {
    let Some((segment, rest)) = path.split_first() else { return value.clone() };
    match (segment.as_str(), value) {
        ("*", Value::Map(map)) => map.values().map(|child| follow(child, rest)).collect(),
        ("*", _) => value.items().iter().map(|item| follow(item, rest)).collect(),
        ("#", Value::String(text)) => text.len().into(),
        ("#", _) => (value.items().len() + value.map().len()).into(),
        ("@keys", _) => value.map().keys().collect(),
        (_, Value::List(items)) => position(items, segment).map_or(Value::Null, |index| follow(&items[index], rest)),
        (key, _) => follow(&value[key], rest),
    }
}

/// The item that an index or a `key=value` names. A key may reach down with slashes: `metadata/name=web`.
fn position(items: &[Value], segment: &str) -> Option<usize> {
    let Some((key, wanted)) = segment.split_once('=') else {
        return segment.parse().ok().filter(|index| *index < items.len());
    };
    items.iter().position(|item| to_text(item.at(&key.replace('/', "."))) == wanted)
}

/// Writes along a path, making maps on the way. The index after a list's last item appends.
pub(crate) fn set(value: &mut Value, path: &[String], new: &Value) {
    let Some((segment, rest)) = path.split_first() else { return value.clone_from(new) };
    let Value::List(list) = value else { return set(&mut value[segment.as_str()], rest, new) };
    let items = list.make_mut();
    if segment == "*" {
        return items.iter_mut().for_each(|item| set(item, rest, new));
    }
    let index = position(items, segment).unwrap_or_else(|| {
        items.push(Value::Null);
        items.len() - 1
    });
    set(&mut items[index], rest, new);
}

pub(crate) fn remove(value: &mut Value, path: &[String]) {
    let Some((segment, rest)) = path.split_first() else { return };
    match value {
        Value::List(list) if segment == "*" => list.make_mut().iter_mut().for_each(|item| remove(item, rest)),
        Value::List(list) => match position(list, segment) {
            Some(index) if rest.is_empty() => drop(list.make_mut().remove(index)),
            Some(index) => remove(&mut list.make_mut()[index], rest),
            None => {}
        },
        Value::Map(map) if rest.is_empty() => drop(map.remove(segment)),
        _ => value.edit(segment, |child| remove(child, rest)),
    }
}

/// A copy of a tree in which `rewrite` has had its way with each entry of each map, innermost first.
pub(crate) fn map_entries(value: &Value, rewrite: &impl Fn(&str, Value) -> Option<Value>) -> Value {
    match value {
        Value::List(items) => items.iter().map(|item| map_entries(item, rewrite)).collect(),
        Value::Map(map) => {
            let entries = map.iter().filter_map(|(key, child)| Some((key, rewrite(key, map_entries(child, rewrite))?)));
            entries.collect::<Map>().into()
        }
        scalar => scalar.clone(),
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    fn sample() -> Value {
        value!({ "items": [{ "type": "A", "of": { "a.b": 1 } }, { "type": "B", "of": { "a.b": 2 } }] })
    }

    #[test]
    fn a_path_picks_by_key_index_match_or_wildcard() {
        assert_eq!(pick(&sample(), "items.1.type"), "B");
        assert_eq!(pick(&sample(), r#"items.type=B.of."a.b""#), value!(2));
        assert_eq!(pick(&sample(), "items.*.type"), value!(["A", "B"]));
        assert_eq!(pick(&sample(), "items.#"), value!(2));
        assert_eq!(pick(&sample(), "items.7.type"), Value::Null);
        assert_eq!(pick(&sample(), "."), sample());
    }

    #[test]
    fn writing_past_the_end_of_a_list_appends() {
        let mut edited = sample();
        set(&mut edited, &segments("items.2.type"), &value!("C"));
        remove(&mut edited, &segments("items.*.of"));
        remove(&mut edited, &segments("items.type=A"));
        assert_eq!(edited, value!({ "items": [{ "type": "B" }, { "type": "C" }] }));
    }
}
