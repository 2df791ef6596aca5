//! What a write loses to a feature gate that is off, where that is more than a field, which the type table drops.

use coracle_object::pods::CONTAINER_LISTS;
use coracle_object::{Str, Value};
use coracle_release::{Gate, Release};
use rustc_hash::FxHashSet;

use super::is_sidecar;

pub(super) fn drop_from_spec(spec: &mut Value, old: &Value, release: &Release) {
    if spec.is_same(old) {
        return;
    }
    // What the old spec uses is spared.
    let is_off = |gate, is_used: &dyn Fn(&str, &Value) -> bool| {
        let mut lists = CONTAINER_LISTS.into_iter();
        !release.has(gate) && !lists.any(|list| old[list].items().iter().any(|container| is_used(list, container)))
    };
    let drops_policy = release.has(Gate::ContainerRestartPolicyDropped)
        && is_off(Gate::ContainerRestartRules, &|list, it| has_own_policy(list, it));
    let drops_signal = is_off(Gate::ContainerStopSignals, &|_, it| it["lifecycle"]["stopSignal"].is_set());
    let resets_mount = is_off(Gate::ProcMountType, &|_, it| it["securityContext"]["procMount"] == "Unmasked");
    let has_images = release.has(Gate::ImageVolume) || old["volumes"].items().iter().any(|it| it["image"].is_set());
    let images = if has_images { FxHashSet::default() } else { drop_image_volumes(spec) };

    for list in CONTAINER_LISTS {
        spec.edit(list, |containers| {
            containers.edit_items(|container| {
                if drops_policy && has_own_policy(list, container) {
                    container.remove("restartPolicy");
                }
                if drops_signal {
                    container.edit("lifecycle", drop_stop_signal);
                }
                if resets_mount && container["securityContext"]["procMount"].is_set() {
                    container["securityContext"].set("procMount", "Default");
                }
                if !images.is_empty() {
                    container["volumeMounts"].items_mut().retain(|mount| !images.contains(mount["name"].str()));
                }
                if !has_images && container["volumeMounts"].is_zero() {
                    container.remove("volumeMounts");
                }
            });
        });
    }
}

fn has_own_policy(list: &str, container: &Value) -> bool {
    container["restartPolicy"].is_set() && !(list == "initContainers" && is_sidecar(container))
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
