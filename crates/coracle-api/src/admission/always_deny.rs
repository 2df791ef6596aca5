//! AlwaysDeny: nothing may be written.

use std::sync::Arc;

use super::{Mutate, Plugin, Validate};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "AlwaysDeny",
    // The cluster could not start without its own writes.
    handles: |attempt| {
        !attempt.request.is_from_controller() && !Arc::ptr_eq(&attempt.request.user, &attempt.api.system_user)
    },
    mutate: Mutate::Now(
        |attempt, object| Err(attempt.forbid(object, "admission control is denying all modifications")),
    ),
    validate: Validate::Nothing,
};
