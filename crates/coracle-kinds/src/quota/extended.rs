//! A claim's devices, counted as the extended resources that a Pod could ask for instead.

use coracle_object::resources::PODS;
use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Key, Quantity, Value};
use coracle_release::Release;

use super::{PER_DEVICE_CLASS, counts_devices_as_extended, usage};
use crate::devices::{CLASS_RESOURCE_PREFIX, EXTENDED_CLAIM_ANNOTATION};
use crate::pod::{self, Amounts};

/// As [`usage`], with what depends on other objects. `get` reads one, or gives null.
pub fn usage_in(
    release: &Release,
    resource: &GroupResource,
    object: &Value,
    now: Timestamp,
    get: &dyn Fn(&GroupResource, &Key) -> Value,
) -> Amounts {
    let mut used = usage(resource, object, now);
    if resource.group != "resource.k8s.io" || !counts_devices_as_extended(release) {
        return used;
    }
    let (paid, mut extended) = (asked_by_pod(object, get), Amounts::new());
    for (class, count) in used.iter().filter_map(|(name, count)| Some((name.strip_suffix(PER_DEVICE_CLASS)?, *count))) {
        let stored = get(&GroupResource::of("resource.k8s.io", "deviceclasses"), &Key::new("", class));
        let implicit = format!("{CLASS_RESOURCE_PREFIX}{class}");
        for name in stored.at("spec.extendedResourceName").as_str().into_iter().chain([&*implicit]) {
            let total = extended.entry(name.into()).or_default();
            *total = *total + count;
        }
    }
    for (name, count) in extended {
        let unpaid = count - paid.get(&name).copied().unwrap_or_default();
        used.insert(format!("requests.{name}").into(), unpaid.max(Quantity::default()));
    }
    used
}

/// What the Pod has been charged already, if the scheduler made this claim for it.
fn asked_by_pod(claim: &Value, get: &dyn Fn(&GroupResource, &Key) -> Value) -> Amounts {
    let meta = claim.meta();
    let Some(owner) = meta.controller().filter(|_| meta.annotation(EXTENDED_CLAIM_ANNOTATION) == Some("true")) else {
        return Amounts::new();
    };
    let pod = get(&PODS, &Key::new(meta.namespace(), owner.name()));
    let named = pod.at("status.extendedResourceClaimStatus.resourceClaimName");
    let is_its_own = pod.meta().uid() == owner.uid() && (named.is_null() || named == meta.name());
    if is_its_own { pod::requests(&pod["spec"]) } else { Amounts::new() }
}
