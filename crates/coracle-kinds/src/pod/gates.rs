//! Fields whose feature gates are off by default, and which a write therefore loses.

use coracle_object::pods::CONTAINER_LISTS;
use coracle_object::{Str, Value};
use rustc_hash::FxHashSet;

use super::is_sidecar;

const OF_SPEC: &[&str] =
    &["hostnameOverride", "volumes.projected.sources.clusterTrustBundle", "volumes.projected.sources.podCertificate"];
const OF_CONTAINER: &[&str] = &["restartPolicyRules", "env.valueFrom.fileKeyRef"];

pub(super) fn drop_from_spec(spec: &mut Value, old: &Value) {
    if spec.is_same(old) {
        return;
    }
    drop_unused(spec, old, OF_SPEC);
    let images = drop_image_volumes(spec);
    for list in CONTAINER_LISTS {
        spec.edit(list, |containers| {
            containers.edit_items(|container| {
                if !(list == "initContainers" && is_sidecar(container)) {
                    container.remove("restartPolicy");
                }
                if !images.is_empty() {
                    container["volumeMounts"].items_mut().retain(|mount| !images.contains(mount["name"].str()));
                }
                if container["volumeMounts"].is_zero() {
                    container.remove("volumeMounts");
                }
            });
            drop_unused(containers, &old[list], OF_CONTAINER);
            if !is_used(&old[list], "lifecycle.stopSignal") {
                containers.edit_items(|container| container.edit("lifecycle", drop_stop_signal));
            }
        });
    }
}

/// Returns their names, since their mounts go too.
fn drop_image_volumes(spec: &mut Value) -> FxHashSet<Str> {
    let images = spec["volumes"].items().iter().filter(|volume| volume["image"].is_set());
    let names: FxHashSet<_> = images.map(|volume| volume["name"].to_str()).collect();
    if !names.is_empty() {
        spec["volumes"].items_mut().retain(|volume| volume["image"].is_null());
    }
    if spec["volumes"].is_zero() {
        spec.remove("volumes");
    }
    names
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
    match value {
        Value::List(items) => items.iter().any(|item| is_used(item, path)),
        Value::Map(_) if let Some((first, rest)) = path.split_once('.') => is_used(&value[first], rest),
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
