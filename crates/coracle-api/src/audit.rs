//! What the write path contributes to a request's audit event.

use std::fmt::Display;

use coracle_object::Value;
use parking_lot::Mutex;

use crate::write::Form;
use crate::{Body, Request};

pub struct AuditAnnotations {
    /// Whether the level is Request or above, so that an annotation may hold parts of the object.
    pub(crate) may_hold_bodies: bool,
    all: Mutex<Value>,
}

impl AuditAnnotations {
    pub fn new(may_hold_bodies: bool) -> AuditAnnotations {
        AuditAnnotations { may_hold_bodies, all: Mutex::new(Value::empty_map()) }
    }

    /// The first value of a key stays.
    pub fn add(&self, key: impl Display, value: impl Display) {
        let (key, mut all) = (key.to_string(), self.all.lock());
        if all.get(&key).is_none() {
            all.set(&key, value.to_string());
        }
    }

    pub fn to_value(&self) -> Value {
        self.all.lock().clone()
    }
}

impl Request {
    /// It formats nothing unless the request is audited.
    pub fn annotate(&self, key: impl Display, value: impl Display) {
        if let Some(annotations) = &self.audit {
            annotations.add(key, value);
        }
    }

    /// The body with its defaults and without unknown fields, unless it does not fit its type.
    pub fn decode_for_audit(&self, body: &Body) -> Option<Value> {
        // A copy takes the warnings, which the write will give again.
        let copy = self.about(&self.namespace, &self.name).through(&self.subresource);
        Form::of(&copy).and_then(|form| form.decode(body, Value::null())).ok()
    }
}
