//! A new object must not outlive its namespace or its CustomResourceDefinition.
//!
//! Each is marked as terminating, then emptied, and then removed. A create commits only while both are still the
//! unmarked objects that it was admitted under, so it comes before the mark, and whoever empties them sees it.

use coracle_object::resources::NAMESPACES;
use coracle_object::{Key, Status, Value};
use coracle_release::Gate;
use coracle_store::{Store, Unchanged};

use crate::Request;
use crate::admission::namespace_is_terminating;

/// What must stay as it is now for the object to be stored, or why it is too late.
pub(super) fn open_containers(store: &Store, request: &Request, object: &Value) -> Result<Vec<Unchanged>, Status> {
    let mut containers = Vec::new();
    if let Some(uid) = request.admitted_namespace.get() {
        let (collection, key) = (store.collection(&NAMESPACES), Key::new("", &request.namespace));
        let namespace = collection.get(&key).ok_or_else(|| Status::not_found(&NAMESPACES, &request.namespace))?;
        // If another has taken its name, it was terminating at some time during this request.
        if namespace.meta().is_terminating() || namespace.meta().uid() != uid.as_str() {
            return Err(namespace_is_terminating(request, object));
        }
        containers.push(Unchanged { collection, key, revision: namespace.revision });
    }
    if let Some(crd) = request.resource.scheme.crd() {
        let why = "create not allowed while custom resource definition is terminating";
        let refusal = || match request.resource.release.has(Gate::TerminatingCrdForbids) {
            true => Status::forbidden(&request.resource.name, object.meta().name(), why),
            false => Status::new(405, "MethodNotAllowed", why).about(&request.resource.name, ""),
        };
        containers.push(crd.while_open().ok_or_else(refusal)?);
    }
    Ok(containers)
}
