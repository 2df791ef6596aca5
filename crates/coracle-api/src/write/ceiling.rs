//! The most objects of one resource, so that a slip in `replicas` or a runaway Job cannot use up the machine's memory.

use std::sync::Arc;

use coracle_object::resources::EVENTS;
use coracle_object::{Status, Value};

use crate::admission::{Attempt, Operation};
use crate::{Api, Request};

/// A Pod's start alone makes several.
const EVENTS_FOR_EACH_OBJECT: usize = 5;

impl Api {
    /// Refuses as a quota does, which controllers report and back off from. Creates that are under way together may
    /// each find room for one.
    pub(super) fn check_ceiling(&self, request: &Request, object: &Value) -> Result<(), Status> {
        let (collection, name) = (&request.resource.collection, request.resource.stored_name());
        let factor = if *name == EVENTS { EVENTS_FOR_EACH_OBJECT } else { 1 };
        let (used, most) = (collection.len(), self.settings.max_objects.saturating_mul(factor));
        // A name that is taken has a refusal of its own, and the server needs its own objects to start.
        if used < most
            || collection.get(&object.meta().key()).is_some()
            || Arc::ptr_eq(&request.user, &self.system_user)
        {
            return Ok(());
        }
        let why = format!(
            "exceeded quota: cluster-ceiling, requested: count/{name}=1, used: count/{name}={used}, \
             limited: count/{name}={most} (delete some, or raise --max-objects)"
        );
        Err(Attempt::new(self, request, Operation::Create, Value::null()).forbid(object, why))
    }
}
