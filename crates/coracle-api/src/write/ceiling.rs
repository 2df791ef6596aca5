//! The most objects of one resource, so that a slip in `replicas` or a runaway Job cannot use up the machine's memory.

use std::sync::Arc;

use coracle_object::resources::EVENTS;
use coracle_object::{Status, User, Value};

use crate::Request;

/// A Pod's start alone makes several.
const EVENTS_FOR_EACH_OBJECT: usize = 5;

pub(crate) struct Ceiling {
    pub max_objects: usize,
    /// The server, which needs its own objects to start.
    pub exempt: Arc<User>,
}

impl Ceiling {
    /// Refuses as a quota does, which controllers report and back off from. Creates that are under way together may
    /// each find room for one.
    pub(super) fn check(&self, request: &Request, object: &Value) -> Result<(), Status> {
        let (collection, name) = (&request.resource.collection, request.resource.stored_name());
        let factor = if *name == EVENTS { EVENTS_FOR_EACH_OBJECT } else { 1 };
        let (used, most) = (collection.len(), self.max_objects.saturating_mul(factor));
        // A name that is taken has a refusal of its own.
        if used < most || collection.get(&object.meta().key()).is_some() || Arc::ptr_eq(&request.user, &self.exempt) {
            return Ok(());
        }
        let why = format!(
            "exceeded quota: cluster-ceiling, requested: count/{name}=1, used: count/{name}={used}, \
             limited: count/{name}={most} (delete some, or raise --max-objects)"
        );
        Err(request.forbid(object, why))
    }
}
