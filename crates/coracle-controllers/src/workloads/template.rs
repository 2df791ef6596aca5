//! Making Pods from a template, and naming a template by its content.

use coracle_object::names::GENERATED_ALPHABET;
use coracle_object::resources::PODS;
use coracle_object::{Str, Value, json, value};
use coracle_ownership::controller_reference;

use crate::cluster::Item;
use crate::engine::Action;
use crate::events::Event;

/// A Pod that `owner` controls, with a name to be generated.
pub fn pod_from(template: &Value, owner: &Item) -> Value {
    let metadata = &template["metadata"];
    value!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "generateName": format!("{}-", clipped(owner.name(), 252)),
            "namespace": owner.namespace(),
            "labels": &metadata["labels"],
            "annotations": &metadata["annotations"],
            "finalizers": &metadata["finalizers"],
            "ownerReferences": [controller_reference(owner)],
        },
        "spec": &template["spec"],
    })
}

/// Creates a Pod, with the Events that most controllers leave.
pub fn create_pod(owner: &Item, pod: Value) -> Action {
    let owner = owner.clone();
    Action::create(&PODS, pod).noting(move |outcome| {
        Some(match outcome {
            Ok(name) => Event::normal(&owner, "SuccessfulCreate", format!("Created pod: {name}")),
            Err(refusal) => Event::warning(&owner, "FailedCreate", format!("Error creating: {refusal}")),
        })
    })
}

pub fn delete_pod(owner: &Item, pod: &Item) -> Action {
    let owner = owner.clone();
    Action::delete(pod).noting(move |outcome| {
        Some(match outcome {
            Ok(name) => Event::normal(&owner, "SuccessfulDelete", format!("Deleted pod: {name}")),
            Err(refusal) => Event::warning(&owner, "FailedDelete", format!("Error deleting: {refusal}")),
        })
    })
}

/// FNV-1a of a template and the number of collisions so far, with a letter of the generated alphabet per digit.
pub fn hash(template: &Value, collisions: i64) -> Str {
    let bytes = json::to_vec(template).into_iter().chain(collisions.to_le_bytes());
    let sum = bytes.fold(0x811c_9dc5_u32, |sum, byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    sum.to_string()
        .bytes()
        .map(|digit| char::from(GENERATED_ALPHABET[usize::from(digit) % GENERATED_ALPHABET.len()]))
        .collect()
}

/// As much of a name as leaves room for a suffix.
pub fn clipped(name: &str, length: usize) -> &str {
    name[..name.floor_char_boundary(length)].trim_end_matches('.')
}
