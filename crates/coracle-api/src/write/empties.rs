//! The empty lists and maps that a client sent in a built-in object, which count until it is stored.
//!
//! Decoding notes on the request that there are some, so that other writes pay for no further walk.

use std::sync::atomic::Ordering;

use coracle_object::{Status, Value};
use coracle_schema::{Stage, kind_shape, normalize_at};

use super::Form;
use crate::{Api, Request};

impl Request {
    pub(super) fn note_empties(&self, found: bool) {
        self.has_empties.fetch_or(found, Ordering::Relaxed);
    }

    pub(crate) fn has_empties(&self) -> bool {
        self.has_empties.load(Ordering::Relaxed)
    }

    /// The object that is being written, without the empty lists and maps that are lost by `stage`.
    pub(crate) fn at_stage(&self, stage: Stage, mut object: Value) -> Result<Value, Status> {
        if self.has_empties()
            && let Some(shape) = kind_shape(object["apiVersion"].str(), object["kind"].str())
        {
            normalize_at(stage, shape, &mut object, Value::null()).map_err(Status::internal)?;
        }
        Ok(object)
    }
}

impl Api {
    /// Records who set what, in the object as a field manager sees it.
    pub(super) async fn track_sent(&self, form: &Form<'_>, live: &Value, mut object: Value) -> Result<Value, Status> {
        const ENTRIES: &str = "metadata.managedFields";
        if !form.request.has_empties() {
            return Ok(self.track(form, live, object).await);
        }
        let mut compared = form.request.at_stage(Stage::Compared, object.clone())?;
        // An empty list here clears them.
        compared.set_at(ENTRIES, object.at(ENTRIES));
        let tracked = self.track(form, live, compared).await;
        object.set_at(ENTRIES, tracked.at(ENTRIES));
        Ok(object)
    }
}
