//! Dynamic resource allocation: making ResourceClaims for Pods, choosing their devices, and giving those back.
//!
//! `templates` and `claims` are controllers. The scheduler uses `placement` for each Pod, which reads the `inventory`
//! and searches with the `allocator`.

mod allocator;
pub mod claims;
pub mod inventory;
pub mod placement;
pub mod templates;

use coracle_object::{GroupResource, Value, value};

use crate::cluster::Item;

pub static RESOURCE_SLICES: GroupResource = GroupResource::of("resource.k8s.io", "resourceslices");
static DEVICE_CLASSES: GroupResource = GroupResource::of("resource.k8s.io", "deviceclasses");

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
