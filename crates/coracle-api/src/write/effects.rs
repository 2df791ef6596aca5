//! What a write to one object takes from, or gives back to, other stored objects.

use coracle_object::resources::SERVICES;
use coracle_object::{GroupResource, Status, Value};
use futures_util::future::BoxFuture;

use crate::{Api, Request, services};

/// Objects are in the stored version, and null where there is none.
pub(crate) trait Effects: Sync {
    /// Runs before the kind's `prepare`, on dry runs too. If it fails, it keeps nothing.
    fn reserve<'a>(
        &'a self,
        api: &'a Api,
        request: &'a Request,
        object: &'a mut Value,
        old: &'a Value,
    ) -> BoxFuture<'a, Result<(), Status>>;

    /// Gives back what `dropped` holds and `kept` does not: after a write that failed, one that succeeded,
    /// or a removal. Not called for a dry run.
    fn release<'a>(&'a self, api: &'a Api, dropped: &'a Value, kept: &'a Value) -> BoxFuture<'a, ()>;
}

static EFFECTS: &[(&GroupResource, &dyn Effects)] = &[(&SERVICES, &services::Allocation)];

pub(crate) fn effects_of(resource: &GroupResource) -> Option<&'static dyn Effects> {
    EFFECTS.iter().find(|(name, _)| *name == resource).map(|(_, effects)| *effects)
}
