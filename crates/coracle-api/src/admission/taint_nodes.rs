//! TaintNodesByCondition: a new Node takes no Pods until it is known to be ready.

use coracle_object::well_known::NOT_READY;
use coracle_object::{Value, value};

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "TaintNodesByCondition",
    handles: |attempt| attempt.creates("nodes"),
    mutate: Mutate::Now(taint),
    validate: Validate::Nothing,
};

fn taint(_: &Attempt, node: &mut Value) -> Verdict {
    let taints = node.at_mut("spec.taints").items_mut();
    if !taints.iter().any(|taint| taint["key"] == NOT_READY && taint["effect"] == "NoSchedule") {
        taints.push(value!({ "key": NOT_READY, "effect": "NoSchedule" }));
    }
    Ok(())
}
