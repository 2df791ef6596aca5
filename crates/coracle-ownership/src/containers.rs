//! Namespaces and CRDs contain other objects, so the first delete of one only marks it for a controller to empty.

use coracle_object::resources::{CRDS, NAMESPACES};
use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Meta, Value, value};

use crate::{DefaultPolicy, DeleteRequest, Deletion, Propagation, plan_deletion};

/// The namespaces that may not be deleted.
pub const IMMORTAL_NAMESPACES: [&str; 3] = ["default", "kube-system", "kube-public"];
/// In a Namespace's `spec.finalizers` until it is empty.
pub const NAMESPACE_FINALIZER: &str = "kubernetes";
/// On a CRD until its objects are gone.
pub const CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

pub fn is_container(resource: &GroupResource) -> bool {
    *resource == NAMESPACES || *resource == CRDS
}

/// Whether something other than `metadata.finalizers` keeps the object.
pub fn holds_contents(resource: &GroupResource, object: &Value) -> bool {
    *resource == NAMESPACES && !object.at("spec.finalizers").is_zero()
}

/// Whether the emptying of its namespace has yet to delete an object. It does so in the background, which also ends
/// an orphaning or a foreground deletion.
pub fn needs_sweeping(meta: Meta) -> bool {
    !meta.is_terminating() || (Propagation::asked_by(meta).is_some() && meta.deletion_grace_seconds().unwrap_or(0) == 0)
}

/// `None` where the ordinary rules decide.
pub(crate) fn plan(
    resource: &GroupResource,
    object: &Value,
    request: &DeleteRequest,
    now: Timestamp,
) -> Option<Deletion> {
    if object.meta().is_terminating() || !is_container(resource) {
        return holds_contents(resource, object).then_some(Deletion::Unchanged);
    }
    let mut marked = object.clone();
    marked.set_at("metadata.deletionTimestamp", now);
    if *resource == NAMESPACES {
        marked.set_at("status.phase", "Terminating");
        // Only here does the old option mean a foreground deletion.
        let request = match request.orphan_dependents {
            Some(false) => {
                DeleteRequest { propagation: Some(Propagation::Foreground), orphan_dependents: None, ..*request }
            }
            _ => *request,
        };
        if let Deletion::Mark(held) = plan_deletion(object, &request, DefaultPolicy::Delete, Some(1), now) {
            marked.set_at("metadata.finalizers", held.at("metadata.finalizers"));
        }
        return Some(Deletion::Mark(marked));
    }
    if !object.meta().has_finalizer(CLEANUP_FINALIZER) {
        marked.at_mut("metadata.finalizers").items_mut().push(CLEANUP_FINALIZER.into());
    }
    let conditions = marked.at_mut("status.conditions").items_mut();
    conditions.retain(|condition| condition["type"] != "Terminating");
    conditions.push(value!({
        "type": "Terminating",
        "status": "True",
        "lastTransitionTime": now,
        "reason": "InstanceDeletionPending",
        "message": "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon",
    }));
    Some(Deletion::Mark(marked))
}
