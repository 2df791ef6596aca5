//! What a controller has to say about an object.

use coracle_object::{Str, Value};

use crate::cluster::Item;

#[derive(Clone, Debug)]
pub struct Note {
    pub(super) about: Item,
    /// `Normal` or `Warning`.
    pub(super) severity: &'static str,
    pub(super) reason: Str,
    pub(super) message: String,
    pub(super) field_path: Option<Str>,
    pub(super) host: Option<Str>,
    pub(super) action: Option<&'static str>,
}

impl Note {
    pub fn normal(about: &Item, reason: impl Into<Str>, message: impl Into<String>) -> Note {
        let (about, reason, message) = (about.clone(), reason.into(), message.into());
        Note { about, severity: "Normal", reason, message, field_path: None, host: None, action: None }
    }

    pub fn warning(about: &Item, reason: impl Into<Str>, message: impl Into<String>) -> Note {
        Note { severity: "Warning", ..Note::normal(about, reason, message) }
    }

    /// Speaks as the kubelet of `node`, about one part of a Pod.
    pub fn on_node(self, node: &str, field_path: Str) -> Note {
        Note { host: Some(node.into()), field_path: Some(field_path), ..self }
    }

    /// Takes the form of `events.k8s.io`, which names an action, and counts repeats in a series.
    pub fn during(self, action: &'static str) -> Note {
        Note { action: Some(action), ..self }
    }

    /// Leaves the object's `resourceVersion` out of the Event.
    pub fn at_no_revision(mut self) -> Note {
        self.about.revision = 0;
        self
    }

    pub(super) fn reference(&self) -> Value {
        let mut reference = self.about.reference();
        reference.set("fieldPath", self.field_path.as_ref());
        if self.about.revision == 0 {
            reference.remove("resourceVersion");
        }
        reference
    }
}
