//! Fields whose feature gates are off by default, and which a write therefore loses.

use coracle_object::Value;

use super::CONTAINER_LISTS;
use crate::storage::drop_gated_claim_fields;

const OF_SPEC: &[&str] = &[
    "hostnameOverride",
    "volumes.image",
    "volumes.projected.sources.clusterTrustBundle",
    "volumes.projected.sources.podCertificate",
];
const OF_CONTAINER: &[&str] = &["restartPolicyRules", "env.valueFrom.fileKeyRef"];

pub(super) fn drop_from_spec(spec: &mut Value, old: &Value) {
    if spec.is_same(old) {
        return;
    }
    drop_unused(spec, old, OF_SPEC);
    for list in CONTAINER_LISTS {
        spec.edit(list, |containers| {
            drop_unused(containers, &old[list], OF_CONTAINER);
            if !is_used(&old[list], "lifecycle.stopSignal") {
                containers.edit_items(|container| container.edit("lifecycle", drop_stop_signal));
            }
        });
    }
    edit_along(spec, "volumes.ephemeral.volumeClaimTemplate.spec", &|claim| {
        drop_gated_claim_fields(claim, Value::null())
    });
}

fn drop_stop_signal(lifecycle: &mut Value) {
    if lifecycle.remove("stopSignal").is_some() && lifecycle.is_zero() {
        *lifecycle = Value::Null;
    }
}

pub(super) fn drop_unused(value: &mut Value, old: &Value, paths: &[&str]) {
    for path in paths {
        if is_used(value, path) && !is_used(old, path) {
            edit_along(value, path, &|field| *field = Value::Null);
        }
    }
}

/// A dotted path here passes through every item of a list on its way.
fn is_used(value: &Value, path: &str) -> bool {
    match (value, path.split_once('.')) {
        (Value::List(items), _) => items.iter().any(|item| is_used(item, path)),
        (Value::Map(_), Some((first, rest))) => is_used(&value[first], rest),
        _ => value[path].is_set(),
    }
}

pub(super) fn edit_along(value: &mut Value, path: &str, change: &dyn Fn(&mut Value)) {
    match (&*value, path.split_once('.')) {
        (Value::List(_), _) => value.edit_items(|item| edit_along(item, path, change)),
        (_, Some((first, rest))) => value.edit(first, |child| edit_along(child, rest, change)),
        (_, None) => value.edit(path, change),
    }
}
