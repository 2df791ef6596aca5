//! What built-in controllers hold back, and until when.

use coracle_object::{Meta, Value, conditions};

pub const CLAIM_FINALIZER: &str = "kubernetes.io/pvc-protection";
pub const VOLUME_FINALIZER: &str = "kubernetes.io/pv-protection";
pub const ATTRIBUTES_FINALIZER: &str = "kubernetes.io/vac-protection";
/// On a Pod until its Job has counted it.
pub const JOB_FINALIZER: &str = "batch.kubernetes.io/job-tracking";

/// Whether a Pod keeps a PersistentVolumeClaim of its namespace from going. Even a finished Pod holds a claim that it
/// names. It lets go of an ephemeral one once it has shut down, or a foreground deletion of the Pod would wait for the
/// claim, and the claim for the Pod.
pub fn holds_claim(pod: &Value, claim: Meta) -> bool {
    let meta = pod.meta();
    let is_its_own =
        meta.deletion_grace_seconds() != Some(0) && claim.controller().is_some_and(|owner| owner.uid() == meta.uid());
    let names_it = |volume: &Value| match volume.get("ephemeral") {
        Some(_) => is_its_own && claim.name() == format!("{}-{}", meta.name(), volume["name"].str()),
        None => volume["persistentVolumeClaim"]["claimName"] == claim.name(),
    };
    !pod["spec"]["nodeName"].is_zero() && pod["spec"]["volumes"].items().iter().any(names_it)
}

/// The VolumeAttributesClasses that a claim or a volume names.
pub fn attributes_classes(user: &Value) -> impl Iterator<Item = &str> {
    const PATHS: [&str; 3] = [
        "spec.volumeAttributesClassName",
        "status.currentVolumeAttributesClassName",
        "status.modifyVolumeStatus.targetVolumeAttributesClassName",
    ];
    PATHS.into_iter().filter_map(|path| user.at(path).as_str())
}

/// Whether a Node has been declared off, so that its terminating Pods need not wait for it.
pub fn is_out_of_service(node: &Value) -> bool {
    node["spec"]["taints"].items().iter().any(|taint| taint["key"] == "node.kubernetes.io/out-of-service")
        && !conditions::any_is_true(&node["status"], "Ready")
}
