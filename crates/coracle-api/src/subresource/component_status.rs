//! ComponentStatus, which is worked out and never stored.

use std::sync::Arc;

use coracle_object::{Status, value};
use coracle_store::{Object, Store};

use crate::{Request, Resource};

pub(crate) fn serves(resource: &Resource) -> bool {
    resource.api_version == "v1" && resource.info.kind == "ComponentStatus"
}

/// The components are parts of this process, so only storage can be unwell while it answers.
pub(crate) fn all(store: &Store) -> impl Iterator<Item = Arc<Object>> {
    [("scheduler", None), ("controller-manager", None), ("etcd-0", store.failure().or_else(|| store.outage()))].into_iter().map(|(name, failure)| {
        let condition = match failure {
            None => value!({ "type": "Healthy", "status": "True", "message": "ok" }),
            Some(error) => value!({ "type": "Healthy", "status": "False", "error": error }),
        };
        Object::unstored(value!({ "apiVersion": "v1", "kind": "ComponentStatus", "metadata": { "name": name }, "conditions": [condition] }))
    })
}

pub(crate) fn get(store: &Store, request: &Request) -> Result<Arc<Object>, Status> {
    let missing = || Status::unexplained(format!("Component not found: {}", request.name));
    all(store).find(|component| component.meta().name() == request.name).ok_or_else(missing)
}
