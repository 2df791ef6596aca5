//! ExtendedResourceToleration: a Pod that asks for a GPU or the like tolerates the taint of that name.

use std::collections::BTreeSet;

use coracle_kinds::check::resources::is_extended;
use coracle_object::pods::all_containers;
use coracle_object::{Str, Value, value};

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "ExtendedResourceToleration",
    handles: |attempt| attempt.writes("pods"),
    mutate: Mutate::Now(tolerate),
    validate: Validate::Nothing,
};

fn tolerate(_: &Attempt, pod: &mut Value) -> Verdict {
    let requested = all_containers(&pod["spec"]).flat_map(|container| container.at("resources.requests").map().keys());
    let extended: BTreeSet<Str> = requested.filter(|name| is_extended(name)).cloned().collect();
    for name in extended {
        let toleration = value!({ "key": name, "operator": "Exists", "effect": "NoSchedule" });
        if !pod.at("spec.tolerations").items().contains(&toleration) {
            pod.at_mut("spec.tolerations").items_mut().push(toleration);
        }
    }
    Ok(())
}
