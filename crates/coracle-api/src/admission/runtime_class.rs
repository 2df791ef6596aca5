//! RuntimeClass: a Pod takes on its class's overhead and scheduling rules.

use coracle_object::resources::RUNTIME_CLASSES;
use coracle_object::text::quote;
use coracle_object::{Status, Value};

use super::{Attempt, Mutate, Plugin, Validate, Verdict, tolerations};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "RuntimeClass",
    handles: |attempt| attempt.creates("pods"),
    mutate: Mutate::Now(take_on),
    validate: Validate::Now(check_overhead),
};

/// Null if the Pod names none.
fn class(attempt: &Attempt, pod: &Value) -> Result<Value, Status> {
    let Some(name) = pod.at("spec.runtimeClassName").as_str() else { return Ok(Value::Null) };
    let found = attempt.api.stored(&RUNTIME_CLASSES, "", name).map(|class| class.value.clone());
    found.ok_or_else(|| attempt.forbid(pod, format!("pod rejected: RuntimeClass {} not found", quote(name))))
}

fn take_on(attempt: &Attempt, pod: &mut Value) -> Verdict {
    let class = class(attempt, pod)?;
    if class["overhead"].is_set() {
        pod["spec"].set_default("overhead", class.at("overhead.podFixed"));
        check_overhead(attempt, pod)?;
    }
    for (key, wanted) in class.at("scheduling.nodeSelector").map().iter() {
        if let Some(own) = pod.at("spec.nodeSelector").get(key).filter(|own| *own != wanted) {
            let (wanted, own) = (wanted.str(), own.str());
            let why = format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; pod.spec.nodeSelector[{key}] = {own}"
            );
            return Err(attempt.forbid(pod, why));
        }
        pod.at_mut("spec.nodeSelector").set(key, wanted);
    }
    tolerations::merge(pod, class.at("scheduling.tolerations").items());
    Ok(())
}

fn check_overhead(attempt: &Attempt, pod: &Value) -> Verdict {
    let (class, own) = (class(attempt, pod)?, pod.at("spec.overhead"));
    let amounts =
        |list: &Value| list.map().iter().map(|(name, each)| (name.clone(), each.quantity())).collect::<Vec<_>>();
    let why = match &class["overhead"] {
        Value::Null if own.is_set() => "Pod Overhead set without corresponding RuntimeClass defined Overhead",
        wanted if amounts(&wanted["podFixed"]) != amounts(own) => {
            "Pod's Overhead doesn't match RuntimeClass's defined Overhead"
        }
        _ => return Ok(()),
    };
    Err(attempt.forbid(pod, format!("pod rejected: {why}")))
}
