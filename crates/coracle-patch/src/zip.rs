//! Walking two sorted maps in step, and rebuilding collections without losing what they share.

use std::cmp::Ordering;
use std::convert::Infallible;

use coracle_object::{Map, Str, Value, text};

type Pair<'a> = (&'a Str, Option<&'a Value>, Option<&'a Value>);

/// Each key of either map, in order, with its value in each.
pub(crate) fn zip<'a>(left: &'a Map, right: &'a Map) -> impl Iterator<Item = Pair<'a>> {
    let (mut left, mut right) = (left.entries(), right.entries());
    std::iter::from_fn(move || {
        let order = match (left.first(), right.first()) {
            (Some(a), Some(b)) => text::order(&a.0, &b.0),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        let a = if order.is_le() { left.split_off_first() } else { None };
        let b = if order.is_ge() { right.split_off_first() } else { None };
        Some((&a.or(b)?.0, a.map(|entry| &entry.1), b.map(|entry| &entry.1)))
    })
}

/// The map of what `pick` returns for each key. It is `left` itself, with nothing allocated, when nothing differs.
pub(crate) fn try_combine<E>(
    left: &Map,
    right: &Map,
    mut pick: impl FnMut(&Str, Option<&Value>, Option<&Value>) -> Result<Option<Value>, E>,
) -> Result<Map, E> {
    let (mut unchanged, mut rebuilt) = (0, None::<Vec<(Str, Value)>>);
    for (key, before, other) in zip(left, right) {
        let after = pick(key, before, other)?;
        let same = before.zip(after.as_ref()).map_or(before.is_none() && after.is_none(), |(a, b)| a.is_same(b));
        if same && rebuilt.is_none() {
            unchanged += usize::from(before.is_some());
            continue;
        }
        let entries = rebuilt.get_or_insert_with(|| {
            let mut entries = Vec::with_capacity(left.len());
            entries.extend_from_slice(&left.entries()[..unchanged]);
            entries
        });
        entries.extend(after.map(|value| (key.clone(), value)));
    }
    Ok(rebuilt.map_or_else(|| left.clone(), exact_map))
}

pub(crate) fn combine(
    left: &Map,
    right: &Map,
    mut pick: impl FnMut(&Str, Option<&Value>, Option<&Value>) -> Option<Value>,
) -> Map {
    let Ok(map) = try_combine::<Infallible>(left, right, |key, a, b| Ok(pick(key, a, b)));
    map
}

/// [`combine`] over one map.
pub(crate) fn filter_map(map: &Map, mut pick: impl FnMut(&Str, &Value) -> Option<Value>) -> Map {
    combine(map, &Map::new(), |key, value, _| pick(key, value?))
}

/// Stored maps live long, so they keep no spare room.
pub(crate) fn exact_map(mut entries: Vec<(Str, Value)>) -> Map {
    entries.shrink_to_fit();
    Map::from_entries(entries, |_| {})
}

/// `items` as a list, which is `before` itself if it holds the same ones.
pub(crate) fn relist(before: &Value, items: Vec<Value>) -> Value {
    let same = |list: &[Value]| list.len() == items.len() && list.iter().zip(&items).all(|(a, b)| a.is_same(b));
    if before.as_list().is_some_and(|list| same(list)) { before.clone() } else { Value::List(items.into()) }
}

/// `new`, sharing with `old` whatever is equal.
pub(crate) fn replacing(old: &Value, mut new: Value) -> Value {
    new.share_with(old);
    new
}
