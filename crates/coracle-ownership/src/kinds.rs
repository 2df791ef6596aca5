//! How deletion differs from one resource to another.

use coracle_object::pods::has_finished;
use coracle_object::resources::{EVENTS, PODS};
use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Value};

use crate::{DefaultPolicy, DeleteRequest, Deletion, containers, plan_deletion};

/// What a delete through this version of a resource does when it names no policy.
pub fn default_policy(resource: &GroupResource, api_version: &str) -> DefaultPolicy {
    match (api_version, resource.resource.as_str()) {
        _ if *resource == EVENTS || resource.group == "events.k8s.io" => DefaultPolicy::Unsupported,
        ("v1", "replicationcontrollers")
        | ("batch/v1", "jobs")
        | ("batch/v1beta1", "cronjobs")
        | (
            "extensions/v1beta1" | "apps/v1beta1" | "apps/v1beta2",
            "daemonsets" | "deployments" | "replicasets" | "statefulsets",
        ) => DefaultPolicy::Orphan,
        _ => DefaultPolicy::Delete,
    }
}

/// Decides the deletion of an object of any resource.
pub fn plan_delete(
    resource: &GroupResource,
    object: &Value,
    request: &DeleteRequest,
    default: DefaultPolicy,
    now: Timestamp,
) -> Deletion {
    let grace = (*resource == PODS).then(|| grace_seconds(object, request.grace_seconds));
    containers::plan(resource, object, request, now)
        .unwrap_or_else(|| plan_deletion(object, request, default, grace, now))
}

/// A Pod that has no node, or has finished, has nothing to wait for.
fn grace_seconds(pod: &Value, asked: Option<i64>) -> i64 {
    match asked.unwrap_or(pod["spec"]["terminationGracePeriodSeconds"].int()) {
        _ if pod["spec"]["nodeName"].is_zero() || has_finished(pod) => 0,
        ..0 => 1,
        seconds => seconds,
    }
}
