//! Namespaces and CRDs contain other objects, so the first delete of one only marks it for a controller to empty.

use coracle_object::resources::{DEFINITIONS, NAMESPACES};
use coracle_object::time::Timestamp;
use coracle_object::{Value, value};
use coracle_ownership::{DefaultPolicy, DeleteRequest, Deletion, plan_deletion};

use crate::Resource;

const CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

pub(super) fn is_container(resource: &Resource) -> bool {
    resource.name == NAMESPACES || resource.name == DEFINITIONS
}

/// Whether something other than `metadata.finalizers` keeps the object.
pub(crate) fn holds_contents(resource: &Resource, object: &Value) -> bool {
    resource.name == NAMESPACES && !object.at("spec.finalizers").is_zero()
}

/// `None` where the ordinary rules decide.
pub(super) fn plan(resource: &Resource, object: &Value, request: &DeleteRequest, now: Timestamp) -> Option<Deletion> {
    if object.meta().is_terminating() || !is_container(resource) {
        return holds_contents(resource, object).then_some(Deletion::Unchanged);
    }
    let mut marked = object.clone();
    marked.set_at("metadata.deletionTimestamp", now);
    if resource.name == NAMESPACES {
        marked.set_at("status.phase", "Terminating");
        if let Deletion::Mark(held) = plan_deletion(object, request, DefaultPolicy::Delete, Some(1), now) {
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
