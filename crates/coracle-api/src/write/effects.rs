//! What a write to one object takes from, or gives back to, other stored objects.

use coracle_object::resources::SERVICES;
use coracle_object::{GroupResource, Status, Value};
use futures_util::future::BoxFuture;

use super::storage::Committed;
use crate::shared::may_be_stored;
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

/// What one try of a write has taken.
pub(super) struct Reservation<'a> {
    api: &'a Api,
    old: &'a Value,
    /// With the object that holds it. `None` if nothing can have been taken.
    taken: Option<(&'static dyn Effects, Value)>,
}

impl<'a> Reservation<'a> {
    pub async fn take(
        api: &'a Api,
        request: &Request,
        object: &mut Value,
        old: &'a Value,
    ) -> Result<Reservation<'a>, Status> {
        // A create through a subresource allocates nothing.
        let effects = request.resource.effects.filter(|_| old.is_set() || request.subresource.is_empty());
        if let Some(effects) = effects {
            effects.reserve(api, request, object, old).await?;
        }
        let taken = effects.filter(|_| !request.options.dry_run).map(|effects| (effects, object.clone()));
        Ok(Reservation { api, old, taken })
    }

    /// Gives back what the object that is now stored does not hold.
    pub async fn settle(self, outcome: &Result<Option<Committed>, Status>) {
        let Some((effects, object)) = self.taken.filter(|_| !may_be_stored(outcome)) else { return };
        let (dropped, kept) = match outcome {
            Ok(Some(committed)) if committed.is_removed => (self.old, Value::null()),
            Ok(Some(committed)) => (self.old, &committed.object.value),
            _ => (&object, self.old),
        };
        effects.release(self.api, dropped, kept).await;
    }
}

/// Gives back all that a deleted object held.
pub(crate) async fn release_removed(api: &Api, request: &Request, removed: &Value) {
    if let Some(effects) = request.resource.effects.filter(|_| !request.options.dry_run) {
        effects.release(api, removed, Value::null()).await;
    }
}
