//! Priority: a Pod's priority comes from its class, and one class at most is the default.

use std::sync::Arc;

use coracle_kinds::SYSTEM_PRIORITIES;
use coracle_object::Value;
use coracle_object::resources::PRIORITY_CLASSES;
use coracle_store::Object;

use super::{Attempt, Mutate, Operation, Plugin, Validate, Verdict};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "Priority",
    handles: |attempt| attempt.writes("pods") || attempt.is_about("priorityclasses.scheduling.k8s.io"),
    mutate: Mutate::Now(resolve),
    validate: Validate::Now(|attempt, class| match attempt.operation {
        Operation::Delete => not_a_system_class(attempt),
        _ => only_default(attempt, class),
    }),
};

fn default_class(attempt: &Attempt) -> Option<Arc<Object>> {
    let classes = attempt.api.store.collection(&PRIORITY_CLASSES).all("");
    classes
        .into_iter()
        .filter(|class| class.value["globalDefault"].bool())
        .min_by_key(|class| class.value["value"].int())
}

fn resolve(attempt: &Attempt, pod: &mut Value) -> Verdict {
    if !attempt.is_about("pods") {
        return Ok(());
    }
    if attempt.operation == Operation::Update {
        let old = &attempt.old["spec"];
        pod.edit("spec", |spec| {
            ["priority", "preemptionPolicy"].iter().for_each(|&name| spec.set_default(name, &old[name]))
        });
        return Ok(());
    }
    let class = match pod.at("spec.priorityClassName").str() {
        "" => default_class(attempt),
        name => {
            let missing = || attempt.forbid(pod, format!("no PriorityClass with name {name} was found"));
            Some(attempt.api.stored(&PRIORITY_CLASSES, "", name).ok_or_else(missing)?)
        }
    };
    let class = class.as_ref().map_or(Value::null(), |class| &class.value);
    let (priority, policy) =
        (class["value"].int(), class["preemptionPolicy"].as_str().unwrap_or("PreemptLowerPriority"));
    let refuse = |what: &str, given: &dyn std::fmt::Display, computed: &dyn std::fmt::Display| {
        Err(attempt.forbid(pod, format!(
            "the {what} ({given}) must not be provided in pod spec; priority admission controller computed {computed} \
             from the given PriorityClass name"
        )))
    };
    if let Some(given) = pod.at("spec.priority").as_int().filter(|given| *given != priority) {
        return refuse("integer value of priority", &given, &priority);
    }
    if let Some(given) = pod.at("spec.preemptionPolicy").as_str().filter(|given| *given != policy) {
        return refuse("string value of PreemptionPolicy", &given, &policy);
    }
    let spec = &mut pod["spec"];
    spec.set("priorityClassName", class.at("metadata.name"));
    spec.set("priority", priority);
    spec.set("preemptionPolicy", policy);
    Ok(())
}

fn not_a_system_class(attempt: &Attempt) -> Verdict {
    if SYSTEM_PRIORITIES.iter().any(|(name, ..)| *name == attempt.old.meta().name()) {
        return Err(attempt.forbid(attempt.old, "this is a system priority class and cannot be deleted"));
    }
    Ok(())
}

fn only_default(attempt: &Attempt, class: &Value) -> Verdict {
    if !class["globalDefault"].bool() {
        return Ok(());
    }
    match default_class(attempt) {
        Some(other) if attempt.operation == Operation::Create || other.meta().name() != class.meta().name() => {
            let name = other.meta().name();
            Err(attempt.forbid(
                class,
                format!("PriorityClass {name} is already marked as default. Only one default can exist"),
            ))
        }
        _ => Ok(()),
    }
}
