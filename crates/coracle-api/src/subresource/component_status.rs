//! ComponentStatus, which is worked out and never stored.

use std::sync::Arc;

use coracle_object::{Status, value};
use coracle_store::Object;

use crate::{Api, Request, Resource};

pub(crate) fn serves(resource: &Resource) -> bool {
    resource.api_version == "v1" && resource.info.kind == "ComponentStatus"
}

/// The components are parts of this process, so only storage can be unwell while it answers.
pub(crate) fn all(api: &Api) -> impl Iterator<Item = Arc<Object>> {
    [("scheduler", None), ("controller-manager", None), ("etcd-0", api.store.failure().or_else(|| api.store.outage()))].into_iter().map(|(name, failure)| {
        let condition = match failure {
            None => value!({ "type": "Healthy", "status": "True", "message": "ok" }),
            Some(error) => value!({ "type": "Healthy", "status": "False", "error": error }),
        };
        Object::unstored(value!({ "apiVersion": "v1", "kind": "ComponentStatus", "metadata": { "name": name }, "conditions": [condition] }))
    })
}

pub(crate) fn get(api: &Api, request: &Request) -> Result<Arc<Object>, Status> {
    let missing = || Status::unexplained(format!("Component not found: {}", request.name));
    all(api).find(|component| component.meta().name() == request.name).ok_or_else(missing)
}
