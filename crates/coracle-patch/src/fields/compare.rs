//! Which fields differ between two objects.

use coracle_object::{Map, Str, Value};
use coracle_schema::{ListShape, Shape};

use super::set::{Builder, MEMBER, with_self};
use super::{Form, child, form, step};
use crate::zip::zip;

/// Two sets of fields.
#[derive(Default)]
pub(crate) struct Comparison {
    /// Added or given another value.
    pub(crate) written: Value,
    pub(crate) removed: Value,
}

/// Fails on a list item that has no key. Shared subtrees are not entered.
pub(crate) fn compare(shape: &Shape, old: &Value, new: &Value) -> Result<Comparison, String> {
    walk(shape, Some(old), Some(new))
}

#[derive(Default)]
struct Children {
    written: Builder,
    removed: Builder,
}

impl Children {
    fn add(&mut self, step: impl Fn() -> Str, found: Comparison) {
        self.written.add(&step, found.written);
        self.removed.add(&step, found.removed);
    }
}

fn walk(shape: &Shape, old: Option<&Value>, new: Option<&Value>) -> Result<Comparison, String> {
    if old.zip(new).is_some_and(|(old, new)| old.is_same(new)) {
        return Ok(Comparison::default());
    }
    if let (None, Some(Value::String(_) | Value::Int(_) | Value::Bool(_))) = (old, new) {
        return Ok(Comparison { written: MEMBER, removed: Value::Null });
    }
    let (before, after) = (old.unwrap_or(Value::null()), new.unwrap_or(Value::null()));
    let forms = (form(shape, before), form(shape, after));
    let mut children = Children::default();
    match forms {
        (Form::Map, _) | (_, Form::Map) => entries(shape, before.map(), after.map(), &mut children)?,
        (Form::List(list), _) | (_, Form::List(list)) => items(list, before.items(), after.items(), &mut children)?,
        (Form::Leaf, Form::Leaf) => {}
    }
    // Null and empty differ, though neither has a child that could say so.
    let as_whole = matches!(forms, (Form::Leaf, _) | (_, Form::Leaf)) || (before.is_zero() && after.is_zero());
    let written = old.is_none() || (new.is_some() && as_whole && before != after);
    Ok(Comparison { written: children.written.finish(written), removed: children.removed.finish(new.is_none()) })
}

fn entries(shape: &Shape, old: &Map, new: &Map, out: &mut Children) -> Result<(), String> {
    if old.is_empty() && !new.is_empty() {
        out.written.reserve(new.len());
    }
    for (key, old, new) in zip(old, new) {
        if !old.zip(new).is_some_and(|(old, new)| old.is_same(new)) {
            out.add(|| step::field(key), walk(child(shape, key), old, new)?);
        }
    }
    Ok(())
}

fn items(list: &ListShape, old: &[Value], new: &[Value], out: &mut Children) -> Result<(), String> {
    let sides = old.iter().map(|item| (false, item)).chain(new.iter().map(|item| (true, item)));
    let mut all = Vec::with_capacity(old.len() + new.len());
    for (is_new, item) in sides {
        all.push((step::item(list, item)?, is_new, item));
    }
    all.sort_by(|a, b| a.0.cmp(&b.0));
    for group in all.chunk_by(|a, b| a.0 == b.0) {
        let (old, new) = group.split_at(group.partition_point(|(_, is_new, _)| !is_new));
        let [only_old, only_new] = [old, new].map(|side| side.first().map(|entry| entry.2));
        // Items that repeat a key are owned together, as one leaf.
        let found = match (old.len(), new.len()) {
            (0..=1, 0..=1) => walk(&list.item, only_old, only_new)?,
            (2.., 2..) if old.iter().map(|entry| entry.2).eq(new.iter().map(|entry| entry.2)) => continue,
            (2.., 2..) | (0, _) => Comparison { written: MEMBER, removed: Value::Null },
            (_, 0) => Comparison { written: Value::Null, removed: MEMBER },
            (2.., _) => Comparison { written: with_self(&walk(&list.item, None, only_new)?.written), removed: MEMBER },
            _ => Comparison { written: MEMBER, removed: walk(&list.item, only_old, None)?.removed },
        };
        out.add(|| group[0].0.clone(), found);
    }
    Ok(())
}
