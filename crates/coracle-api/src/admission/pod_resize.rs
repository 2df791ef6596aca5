//! PodResizeValidator: a Pod cannot be resized to more than its node has, or on a node that is not Linux.

use coracle_kinds::pod::requests;
use coracle_object::Value;
use coracle_object::resources::NODES;
use coracle_release::Gate;

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "PodResizeValidator",
    handles: |attempt| attempt.api.release().has(Gate::PodResizeValidator) && attempt.writes("pods/resize"),
    mutate: Mutate::Nothing,
    validate: Validate::Now(check),
};

fn check(attempt: &Attempt, pod: &Value) -> Verdict {
    let node = attempt.api.stored(&NODES, "", pod.at("spec.nodeName").str());
    let Some(node) = node.filter(|_| pod["spec"] != attempt.old["spec"]) else { return Ok(()) };
    if let Some(os) = node.meta().label("kubernetes.io/os").filter(|os| *os != "linux") {
        return Err(
            attempt.forbid(pod, format_args!("pod resize is only supported on linux nodes, and this one is {os}"))
        );
    }
    for (name, asked) in requests(&pod["spec"]).into_iter().filter(|(name, _)| name == "cpu" || name == "memory") {
        if let Some(most) = node.value.at("status.allocatable")[&name].quantity().filter(|most| asked > *most) {
            let why = format!(
                "node didn't have enough allocatable resources: {name}, requested: {asked}, allocatable: {most}"
            );
            return Err(attempt.forbid(pod, why));
        }
    }
    Ok(())
}
