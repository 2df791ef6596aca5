//! JSON merge patch, RFC 7386.

use coracle_object::Value;

use crate::zip::{combine, filter_map, relist, replacing};

/// Merges maps, replaces all else, and removes each key that the patch sets to null.
pub fn merge_patch(live: &Value, patch: &Value) -> Value {
    match (live, patch) {
        (Value::Map(live), Value::Map(patch)) => Value::Map(combine(live, patch, |_, old, change| match change {
            None => old.cloned(),
            Some(Value::Null) => None,
            Some(change) => Some(merge_patch(old.unwrap_or(Value::null()), change)),
        })),
        (Value::Map(_), _) => patch.clone(),
        _ => replacing(live, without_nulls(patch)),
    }
}

/// Drops null entries from every map, even inside lists, where the RFC would keep them and upstream does not.
pub(crate) fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Map(map) => Value::Map(filter_map(map, |_, child| child.is_set().then(|| without_nulls(child)))),
        Value::List(list) => relist(value, list.iter().map(without_nulls).collect()),
        scalar => scalar.clone(),
    }
}
