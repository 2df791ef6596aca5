//! What a ResourceQuota counts. Admission charges by these rules, and the controller recounts by them.

mod extended;
mod scopes;
mod usage;

use coracle_object::GroupResource;
use coracle_object::resources::{PODS, PVCS, RESOURCE_CLAIMS};
use coracle_release::{Gate, Release};

pub use self::extended::usage_in;
pub use self::scopes::is_in_scope;
pub use self::usage::usage;
use crate::check::resources::{HUGE_PAGES, is_extended};
use crate::devices::CLASS_RESOURCE_PREFIX;

const PER_STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
const PER_DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";

/// Whether ResourceClaims use up the extended resources that their devices stand for.
fn counts_devices_as_extended(release: &Release) -> bool {
    release.has(Gate::DRAExtendedResource) && release.has(Gate::ImplicitExtendedResources)
}

/// The resources whose objects use up an entry of `hard`.
pub fn counted_by(name: &str, release: &Release) -> Vec<GroupResource> {
    let is_for_devices = |name: &str| is_extended(name) || name.starts_with(CLASS_RESOURCE_PREFIX);
    if counts_devices_as_extended(release) && name.strip_prefix("requests.").is_some_and(is_for_devices) {
        return vec![PODS.clone(), RESOURCE_CLAIMS.clone()];
    }
    Vec::from_iter(usually_counted_by(name))
}

fn usually_counted_by(name: &str) -> Option<GroupResource> {
    let is_compute = |name: &str| matches!(name, "cpu" | "memory" | "ephemeral-storage");
    let is_requested = |name: &str| is_compute(name) || name.starts_with(HUGE_PAGES);
    Some(match name {
        _ if let Some(resource) = name.strip_prefix("count/") => GroupResource::parse(resource),
        "pods" | "configmaps" | "secrets" | "replicationcontrollers" | "resourcequotas" => GroupResource::new("", name),
        "services" | "services.nodeports" | "services.loadbalancers" => GroupResource::of("", "services"),
        "persistentvolumeclaims" | "requests.storage" => PVCS.clone(),
        _ if name.contains(PER_STORAGE_CLASS) => PVCS.clone(),
        _ if name.ends_with(PER_DEVICE_CLASS) => RESOURCE_CLAIMS.clone(),
        _ if is_requested(name)
            || name.strip_prefix("limits.").is_some_and(is_compute)
            || name.strip_prefix("requests.").is_some_and(|name| is_requested(name) || is_extended(name)) =>
        {
            PODS.clone()
        }
        _ => return None,
    })
}
