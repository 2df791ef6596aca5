//! Strategic merge patch: a merge patch that merges some lists by key, steered by `$` directives.

mod lists;
mod order;

use std::collections::BTreeSet;
use std::mem::discriminant;

use coracle_object::text::go_value;
use coracle_object::{Map, Status, Str, Value};
use coracle_schema::{PatchStrategy, Shape};

use self::lists::ListRule;
use crate::merge_patch::without_nulls;
use crate::zip::{combine, filter_map, relist, replacing, try_combine};

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder";
const DELETE_FROM_LIST: &str = "$deleteFromPrimitiveList";

/// Patches an object of a built-in type.
pub fn strategic_patch(shape: &Shape, live: &Value, patch: &Value) -> Result<Value, Status> {
    if patch.is_set() && patch.as_map().is_none() {
        let kind = patch.type_name();
        return Err(Status::bad_request(format!(
            "json: cannot unmarshal {kind} into Go value of type map[string]interface {{}}"
        )));
    }
    merge_maps(shape, live, patch)
}

fn merge_maps(shape: &Shape, live: &Value, patch: &Value) -> Result<Value, Status> {
    if let Some(directive) = patch.get(DIRECTIVE) {
        return match directive.str() {
            "replace" => Ok(replacing(live, filter_map(patch.map(), keep_unless(|key| key == DIRECTIVE)).into())),
            "delete" => Ok(Value::empty_map()),
            _ => Err(unknown_directive(patch)),
        };
    }
    let live = retained(live.map(), patch)?;
    let orders = directed(patch, SET_ORDER, "setElementOrder list")?;
    let deletions = directed(patch, DELETE_FROM_LIST, "primitive list")?;
    let changes = filter_map(patch.map(), keep_unless(is_directive));

    let mut merged = try_combine(&live, &changes, |key, old, change| match change {
        Some(change) if !orders.contains_key(key) => merge_field(shape, key, old, change),
        _ => Ok(old.cloned()),
    })?;
    merged = try_combine(&merged, &orders, |key, old, order| match order {
        Some(order) => ListRule::of(shape, key)?.merge_in_order(old, changes.get(key), order),
        None => Ok(old.cloned()),
    })?;
    Ok(Value::Map(combine(&merged, &deletions, |_, old, unwanted| match (old?, unwanted) {
        (_, Some(Value::Null)) => None,
        (old @ Value::List(_), Some(unwanted)) => Some(lists::without(old, unwanted.items())),
        (old, _) => Some(old.clone()),
    })))
}

fn merge_field(shape: &Shape, key: &str, old: Option<&Value>, change: &Value) -> Result<Option<Value>, Status> {
    if change.is_null() {
        return Ok(None);
    }
    let Some(old) = old.filter(|old| discriminant(*old) == discriminant(change)) else {
        return Ok(without_directives(&without_nulls(change)));
    };
    Ok(Some(match change {
        Value::Map(_) => match field(shape, key)? {
            (_, Some(PatchStrategy { replace: true, .. })) => replacing(old, change.clone()),
            (child, _) => merge_maps(child, old, change)?,
        },
        Value::List(_) => ListRule::of(shape, key)?.merge(old, change)?,
        scalar => scalar.clone(),
    }))
}

/// The shape under a key, and its strategy if it is a struct's field.
fn field<'a>(shape: &'a Shape, key: &str) -> Result<(&'a Shape, Option<&'a PatchStrategy>), Status> {
    let Some(fields) = shape.as_struct() else { return Ok((shape.child(key).unwrap_or(&Shape::Any), None)) };
    let found = fields.field(key).map(|field| (&field.shape, Some(&field.patch)));
    found.or(fields.others.as_ref().map(|others| (others, None))).ok_or_else(|| {
        let name = fields.name.rsplit('.').next().unwrap_or_default();
        Status::unexplained(format!("unable to find api field in struct {name} for the json field {key:?}"))
    })
}

fn is_directive(key: &str) -> bool {
    key == RETAIN_KEYS || key.starts_with(SET_ORDER) || key.starts_with(DELETE_FROM_LIST)
}

fn keep_unless(unwanted: impl Fn(&str) -> bool) -> impl Fn(&Str, &Value) -> Option<Value> {
    move |key, value| (!unwanted(key)).then(|| value.clone())
}

/// The entries of `live` that `$retainKeys` spares. It must name every key that the patch sets.
fn retained(live: &Map, patch: &Value) -> Result<Map, Status> {
    let Some(names) = patch.get(RETAIN_KEYS) else { return Ok(live.clone()) };
    let kept: BTreeSet<&str> = names.items().iter().filter_map(Value::as_str).collect();
    let allowed = |(key, value): (&Str, &Value)| value.is_null() || is_directive(key) || kept.contains(key.as_str());
    if names.as_list().is_none() || !patch.map().iter().all(allowed) {
        return Err(malformed("retainKeys"));
    }
    Ok(filter_map(live, keep_unless(|key| !kept.contains(key))))
}

/// The values of the keys `directive/FIELD`, by field.
fn directed(patch: &Value, directive: &str, what: &str) -> Result<Map, Status> {
    let found = patch.map().iter().filter_map(|(key, value)| Some((key.strip_prefix(directive)?, value)));
    found.map(|(rest, value)| Ok((rest.strip_prefix('/').ok_or_else(|| malformed(what))?, value.clone()))).collect()
}

/// Where there is nothing to merge with, a map that holds `$patch` stands for nothing.
fn without_directives(value: &Value) -> Option<Value> {
    match value {
        Value::Map(map) if map.contains_key(DIRECTIVE) => None,
        Value::Map(map) => Some(Value::Map(filter_map(map, |_, child| without_directives(child)))),
        Value::List(list) => Some(relist(value, list.iter().filter_map(without_directives).collect())),
        scalar => Some(scalar.clone()),
    }
}

fn malformed(what: &str) -> Status {
    Status::bad_request(format!("invalid patch format of {what}"))
}

fn unknown_directive(map: &Value) -> Status {
    Status::unexplained(format!("unknown patch type: {} in map: {}", go_value(&map[DIRECTIVE]), go_value(map)))
}
