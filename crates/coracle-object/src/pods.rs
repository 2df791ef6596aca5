//! What every layer asks of a Pod.

use crate::Value;

/// On a kubelet's copy of a static Pod.
pub const MIRROR: &str = "kubernetes.io/config.mirror";
pub const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// Init, regular and ephemeral containers, in that order.
pub fn all_containers(spec: &Value) -> impl Iterator<Item = &Value> {
    CONTAINER_LISTS.into_iter().flat_map(|list| spec[list].items())
}

pub fn has_finished(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].str(), "Succeeded" | "Failed")
}

pub fn is_mirror(pod: &Value) -> bool {
    pod.meta().annotation(MIRROR).is_some()
}
