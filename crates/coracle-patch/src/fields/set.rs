//! Set algebra on FieldsV1 itself, so that managedFields are never parsed or printed.
//!
//! A set is a trie of [steps](super::step). A node is a member if it is `{}` or has the key `.`. The empty set is
//! null. Each operation returns its first operand's own subtrees wherever it changes nothing.

use std::sync::LazyLock;

use coracle_object::{Map, Str, Value};

use super::step;
use crate::zip::{combine, exact_map, filter_map};

const SELF: &str = ".";
pub(crate) const MEMBER: Value = Value::empty_map();

pub(crate) fn is_member(node: &Value) -> bool {
    node.as_map().is_some_and(|map| map.keys().next().is_none_or(|first| first == SELF))
}

pub(crate) fn children(node: &Value) -> &[(Str, Value)] {
    let entries = node.map().entries();
    if entries.first().is_some_and(|first| first.0 == SELF) { &entries[1..] } else { entries }
}

/// A node under construction.
#[derive(Default)]
pub(crate) struct Builder(Vec<(Str, Value)>);

impl Builder {
    /// For so many children, and the node itself.
    pub(crate) fn reserve(&mut self, children: usize) {
        self.0.reserve_exact(children + 1);
    }

    /// The step is made only if there is something under it.
    pub(crate) fn add(&mut self, step: impl FnOnce() -> Str, child: Value) {
        if child.is_set() {
            self.0.push((step(), child));
        }
    }

    pub(crate) fn finish(mut self, member: bool) -> Value {
        match (self.0.is_empty(), member) {
            (true, true) => return MEMBER,
            (true, false) => return Value::Null,
            (false, true) => self.0.insert(0, (SELF.into(), MEMBER)),
            (false, false) => {}
        }
        Value::Map(exact_map(self.0))
    }
}

/// A node with its membership spelled out, so that `.` can be treated as one more child.
fn spelled_out(node: &Value) -> &Map {
    static ONLY_SELF: LazyLock<Map> = LazyLock::new(|| [(SELF, MEMBER)].into_iter().collect());
    if node.as_map().is_some_and(Map::is_empty) { &ONLY_SELF } else { node.map() }
}

fn shortened(map: Map) -> Value {
    match map.entries() {
        [] => Value::Null,
        [(only, _)] if only == SELF => MEMBER,
        _ => Value::Map(map),
    }
}

fn pairwise(a: &Value, b: &Value, operation: fn(&Value, &Value) -> Value) -> Value {
    shortened(combine(spelled_out(a), spelled_out(b), |_, a, b| {
        Some(operation(a.unwrap_or(Value::null()), b.unwrap_or(Value::null()))).filter(Value::is_set)
    }))
}

pub(crate) fn union(a: &Value, b: &Value) -> Value {
    match (a, b) {
        (Value::Null, only) | (only, Value::Null) => only.clone(),
        _ if a.is_same(b) => a.clone(),
        _ => pairwise(a, b, union),
    }
}

/// Halving keeps the work in step with the input, however many sets there are.
pub(crate) fn union_all(sets: &[&Value]) -> Value {
    match sets {
        [] => Value::Null,
        [only] => (*only).clone(),
        _ => {
            let (first, second) = sets.split_at(sets.len() / 2);
            union(&union_all(first), &union_all(second))
        }
    }
}

pub(crate) fn difference(a: &Value, b: &Value) -> Value {
    match (a, b) {
        (Value::Null, _) | (_, Value::Null) => a.clone(),
        _ if a.is_same(b) => Value::Null,
        _ => pairwise(a, b, difference),
    }
}

pub(crate) fn intersection(a: &Value, b: &Value) -> Value {
    match (a, b) {
        (Value::Null, _) | (_, Value::Null) => Value::Null,
        _ if a.is_same(b) => a.clone(),
        _ => pairwise(a, b, intersection),
    }
}

pub(crate) fn with_self(node: &Value) -> Value {
    union(node, &MEMBER)
}

/// Replaces each child by what `change` makes of it. Null removes it.
pub(crate) fn map_children(node: &Value, mut change: impl FnMut(&Str, &Value) -> Value) -> Value {
    if children(node).is_empty() {
        return node.clone();
    }
    let mut pick = |step: &Str, child: &Value| if step == SELF { child.clone() } else { change(step, child) };
    shortened(filter_map(node.map(), |step, child| Some(pick(step, child)).filter(Value::is_set)))
}

/// The set of one dotted path.
pub(crate) fn of_path(path: &str) -> Value {
    path.rsplit('.').fold(MEMBER, |below, name| Value::Map([(step::field(name), below)].into_iter().collect()))
}

/// Drops a dotted path and all below it.
pub(crate) fn without_subtree(node: &Value, path: &str) -> Value {
    let (first, rest) = path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)));
    map_children(node, |step, child| match rest {
        _ if step::field_name(step) != Some(first) => child.clone(),
        Some(rest) => without_subtree(child, rest),
        None => Value::Null,
    })
}

/// A set from FieldsV1 as a client wrote it.
pub(crate) fn parse(fields: &Value) -> Result<Value, String> {
    fn node(value: &Value) -> Result<Value, String> {
        if value.is_set() && value.as_map().is_none() {
            return Err(format!("expected an object, got {}", value.type_name()));
        }
        let mut built = Builder::default();
        for (text, child) in value.map().iter().filter(|(text, _)| *text != SELF) {
            if let Some(step) = step::canonical(text)? {
                built.add(|| step, node(child)?);
            }
        }
        let member = built.0.is_empty() || value.get(SELF).is_some();
        Ok(built.finish(member))
    }
    Ok(difference(&node(fields)?, &MEMBER))
}

/// The members as upstream prints and orders them: a node's own members, then those further down.
pub(crate) fn paths(set: &Value) -> Vec<String> {
    fn collect(node: &Value, prefix: &str, out: &mut Vec<String>) {
        let mut steps: Vec<_> = children(node).iter().collect();
        steps.sort_by_cached_key(|(step, _)| step::rank(step));
        let steps: Vec<_> =
            steps.iter().map(|(step, child)| (format!("{prefix}{}", step::show(step)), child)).collect();
        out.extend(steps.iter().filter(|(_, child)| is_member(child)).map(|(path, _)| path.clone()));
        steps.iter().for_each(|(path, child)| collect(child, path, out));
    }
    let mut out = Vec::new();
    collect(set, "", &mut out);
    out
}
