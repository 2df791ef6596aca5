//! The empty lists and maps that a client sent in a built-in object, which count until it is stored.
//!
//! Decoding notes on the request that there are some, so that other writes pay for no further walk.

use std::sync::atomic::Ordering;

use coracle_object::{Status, Value};
use coracle_schema::{Stage, normalize_at};

use crate::Request;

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
            && let Some(shape) = self.resource.types().kind(object["apiVersion"].str(), object["kind"].str())
        {
            normalize_at(stage, shape, &mut object, Value::null()).map_err(Status::internal)?;
        }
        Ok(object)
    }
}
