//! Moving between kubectl's client-side apply, which keeps its last configuration in an annotation, and the server's.

use coracle_object::well_known::LAST_APPLIED;
use coracle_object::{Value, json};
use coracle_schema::Shape;

use crate::fields::check::{Repeats, check};
use crate::fields::compare::compare;
use crate::fields::owned::fields_of;
use crate::fields::set::difference;

/// The only manager that is given this help.
pub(super) const KUBECTL: &str = "kubectl";
const MOST_ANNOTATION_BYTES: usize = 256 << 10;

/// The fields that client-side apply set and nobody has changed since. Taking them over is no conflict.
pub(super) fn still_in_force(shape: &Shape, live: &Value, api_version: &str) -> Value {
    let last = json::from_slice(live["metadata"]["annotations"][LAST_APPLIED].str().as_bytes()).unwrap_or_default();
    if last["apiVersion"] != api_version || last["kind"].is_zero() || check(shape, &last, Repeats::Refused).is_err() {
        return Value::Null;
    }
    let Ok(since) = compare(shape, &last, live) else { return Value::Null };
    difference(&difference(&fields_of(shape, &last), &since.written), &since.removed)
}

/// Keeps an existing annotation current, so that client-side apply can take over again. One too large is dropped.
pub(super) fn refresh(object: &mut Value, configuration: &Value) {
    if object["metadata"]["annotations"][LAST_APPLIED].is_zero() {
        return;
    }
    let mut recorded = configuration.clone();
    recorded.edit("metadata", |meta| meta.edit("annotations", |annotations| drop(annotations.remove(LAST_APPLIED))));
    let annotations = object.at_mut("metadata.annotations");
    annotations.set(LAST_APPLIED, format!("{recorded}\n"));
    if annotations.map().iter().map(|(key, value)| key.len() + value.str().len()).sum::<usize>() > MOST_ANNOTATION_BYTES
    {
        annotations.remove(LAST_APPLIED);
    }
}
