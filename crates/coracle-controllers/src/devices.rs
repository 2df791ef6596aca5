//! Dynamic resource allocation: making ResourceClaims for Pods, choosing their devices, and giving those back.
//!
//! `templates`, `claims` and `eviction` are controllers. The scheduler uses `placement` for each Pod, which asks the
//! `inventory` for a node's `offer`, and searches that with the `allocator`.

mod allocation;
mod allocator;
mod binding;
mod capacity;
pub mod claims;
pub mod eviction;
pub mod extended;
pub mod inventory;
mod offer;
pub mod placement;
mod taints;
pub mod templates;

use coracle_object::{GroupResource, Value, value};
use coracle_ownership::controller_reference;
use coracle_release::{Gate, Release};

use crate::cluster::Item;

pub static RESOURCE_SLICES: GroupResource = GroupResource::of("resource.k8s.io", "resourceslices");
pub static DEVICE_CLASSES: GroupResource = GroupResource::of("resource.k8s.io", "deviceclasses");
static TAINT_RULES: GroupResource = GroupResource::of("resource.k8s.io", "devicetaintrules");

/// On a claim for as long as the scheduler's allocation is.
const PROTECTION: &str = "resource.kubernetes.io/delete-protection";

fn is_reserved_for(claim: &Item, pod: &Item) -> bool {
    claim["status"]["reservedFor"].items().iter().any(|user| user["uid"] == *pod.uid)
}

/// The claim's status, with the Pod among its users.
fn reserved_for(claim: &Item, pod: &Item) -> Value {
    let mut status = claim["status"].clone();
    status["reservedFor"].items_mut().push(value!({ "resource": "pods", "name": pod.name(), "uid": &pod.uid }));
    status
}

/// For a claim that is made for the Pod.
fn reference_to(pod: &Item, release: &Release) -> Value {
    let mut reference = controller_reference(pod);
    if release.has(Gate::GeneratedClaimsDoNotBlock) {
        reference.remove("blockOwnerDeletion");
    }
    reference
}

/// Of an allocation.
fn results(allocation: &Value) -> &[Value] {
    allocation.at("devices.results").items()
}
