//! Which objects a controller with a selector counts as its own.

use coracle_object::{List, Meta, OwnerReference, Value, value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    Keep,
    Adopt,
    Release,
    Ignore,
}

/// Adopt what matches and is free, release what stops matching, never steal, and change nothing while terminating.
pub fn claim(owner: Meta, candidate: Meta, matches: bool) -> Claim {
    if owner.namespace() != candidate.namespace() {
        return Claim::Ignore;
    }
    match candidate.controller().map(|controller| controller.uid() == owner.uid()) {
        Some(true) if matches => Claim::Keep,
        _ if owner.is_terminating() => Claim::Ignore,
        Some(true) => Claim::Release,
        None if matches && !candidate.is_terminating() => Claim::Adopt,
        _ => Claim::Ignore,
    }
}

/// The reference that makes `owner` the controller of an object.
pub fn controller_reference(owner: &Value) -> Value {
    value!({
        "apiVersion": &owner["apiVersion"],
        "kind": &owner["kind"],
        "name": &owner["metadata"]["name"],
        "uid": &owner["metadata"]["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    })
}

/// An object's `ownerReferences` without the unwanted ones, or null if none is left.
pub fn references_without(meta: Meta, unwanted: impl Fn(OwnerReference) -> bool) -> Value {
    let kept: List = meta.owners().filter(|&reference| !unwanted(reference)).map(|reference| reference.0).collect();
    (!kept.is_empty()).then_some(kept).into()
}
