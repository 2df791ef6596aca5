//! Laying an applied configuration over the live object.

use std::collections::HashMap;

use coracle_object::{Str, Value};
use coracle_schema::{ListShape, Shape};

use super::{Form, child, form, step};
use crate::zip::{combine, relist, replacing};

/// Adds and overwrites, and removes nothing. The configuration has passed [`check`](super::check::check).
pub(crate) fn merge(shape: &Shape, live: &Value, applied: &Value) -> Value {
    match form(shape, applied) {
        Form::Map if !live.map().is_empty() => {
            Value::Map(combine(live.map(), applied.map(), |key, old, new| match (old, new) {
                (Some(old), Some(new)) => Some(merge(child(shape, key), old, new)),
                _ => old.or(new).cloned(),
            }))
        }
        Form::List(list) if !live.items().is_empty() => relist(live, merge_items(list, live.items(), applied.items())),
        _ => replacing(live, applied.clone()),
    }
}

/// Applied items come in their applied order. The others keep theirs, and stay in front of the applied item that
/// followed them.
fn merge_items(list: &ListShape, live: &[Value], applied: &[Value]) -> Vec<Value> {
    let steps = |items: &[Value]| items.iter().map(|item| step::item(list, item).unwrap_or_default()).collect();
    let (live_steps, applied_steps): (Vec<Str>, Vec<Str>) = (steps(live), steps(applied));
    let positions: HashMap<&Str, usize> = applied_steps.iter().zip(0..).collect();
    let applied_at: Vec<Option<usize>> = live_steps.iter().map(|step| positions.get(step).copied()).collect();

    // Live items that repeat a key are replaced, since no one of them is the item meant.
    let mut partners: Vec<Option<&Value>> = vec![None; applied.len()];
    for (item, index) in live.iter().zip(&applied_at).filter_map(|(item, index)| Some((item, (*index)?))) {
        partners[index] = Some(if partners[index].is_some() { Value::null() } else { item });
    }

    let mut merged = Vec::with_capacity(live.len().max(applied.len()));
    let mut rest = live.iter().zip(applied_at).peekable();
    let mut shared = (0..applied.len()).filter(|&index| partners[index].is_some()).peekable();
    for (index, item) in applied.iter().enumerate() {
        let next_shared = shared.peek().copied();
        while let Some((old, position)) = rest.next_if(|&(_, position)| position.is_none() || position != next_shared) {
            merged.extend(position.is_none().then(|| old.clone()));
        }
        if shared.next_if_eq(&index).is_some() {
            rest.next();
        }
        merged.push(merge(&list.item, partners[index].unwrap_or(Value::null()), item));
    }
    merged.extend(rest.filter(|(_, position)| position.is_none()).map(|(old, _)| old.clone()));
    merged
}
