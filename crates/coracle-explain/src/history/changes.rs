//! What differs between two Pod templates.

use std::collections::BTreeSet;

use coracle_object::text::quote;
use coracle_object::{Value, value};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Within the template, such as `.spec.containers[name="web"].image`.
    pub path: String,
    /// Null for what was added.
    pub from: Value,
    /// Null for what was removed.
    pub to: Value,
}

impl Change {
    pub fn to_value(&self) -> Value {
        value!({ "path": &self.path, "from": &self.from, "to": &self.to })
    }
}

pub(super) fn changes(from: &Value, to: &Value) -> Vec<Change> {
    let mut all = Vec::new();
    compare("", from, to, &mut all);
    all
}

fn compare(path: &str, from: &Value, to: &Value, all: &mut Vec<Change>) {
    // An item that comes or goes is one change, but a field's entries are told one by one.
    let is_whole = path.ends_with(']') && (from.is_null() || to.is_null());
    let is_map = |value: &Value| value.is_null() || value.as_map().is_some();
    if from == to {
        return;
    }
    let keys: BTreeSet<_> = from.map().keys().chain(to.map().keys()).collect();
    if !is_whole && is_map(from) && is_map(to) && !keys.is_empty() {
        return keys.into_iter().for_each(|key| compare(&format!("{path}.{key}"), &from[key], &to[key], all));
    }
    let Some((before, after)) = names(from).zip(names(to)).filter(|(a, b)| !a.is_empty() || !b.is_empty()) else {
        return all.push(Change { path: path.into(), from: from.clone(), to: to.clone() });
    };
    let item =
        |list: &Value, name: &str| list.items().iter().find(|it| it["name"] == name).cloned().unwrap_or_default();
    for name in before.iter().chain(after.iter().filter(|name| !before.contains(name))) {
        compare(&format!("{path}[name={}]", quote(name)), &item(from, name), &item(to, name), all);
    }
    let shared =
        |own: &[&str], other: &[&str]| own.iter().copied().filter(|name| other.contains(name)).collect::<Value>();
    if shared(&before, &after) != shared(&after, &before) {
        all.push(Change { path: format!("{path}[*].name"), from: before.into(), to: after.into() });
    }
}

/// The names of a list's items, if each has one of its own.
fn names(list: &Value) -> Option<Vec<&str>> {
    let names: Vec<_> = list.items().iter().map(|item| item["name"].as_str()).collect::<Option<_>>()?;
    let are_distinct = BTreeSet::from_iter(&names).len() == names.len();
    (are_distinct && (list.is_null() || list.as_list().is_some())).then_some(names)
}
