//! What a controller has to say about an object.

use coracle_object::{Str, Value};

use crate::cluster::Item;

#[derive(Clone, Debug)]
pub struct Event {
    pub(super) about: Item,
    /// `Normal` or `Warning`.
    pub(super) severity: &'static str,
    pub(super) reason: Str,
    pub(super) message: String,
    pub(super) field_path: Option<Str>,
    pub(super) host: Option<Str>,
    pub(super) action: Option<&'static str>,
    pub(super) component: Option<&'static str>,
}

impl Event {
    pub fn normal(about: &Item, reason: impl Into<Str>, message: impl Into<String>) -> Event {
        let (about, reason, message) = (about.clone(), reason.into(), message.into());
        Event {
            about,
            severity: "Normal",
            reason,
            message,
            field_path: None,
            host: None,
            action: None,
            component: None,
        }
    }

    pub fn warning(about: &Item, reason: impl Into<Str>, message: impl Into<String>) -> Event {
        Event { severity: "Warning", ..Event::normal(about, reason, message) }
    }

    /// Speaks as the kubelet of `node`.
    pub fn on_node(self, node: &str) -> Event {
        Event { host: Some(node.into()), ..self }
    }

    /// Narrows it to one container of a Pod. `list` is a field of the spec, such as `initContainers`.
    pub fn about_container(self, list: &str, name: &str) -> Event {
        Event { field_path: Some(format!("spec.{list}{{{name}}}").into()), ..self }
    }

    /// Names another source than the controller that records it.
    pub fn reported_by(self, component: &'static str) -> Event {
        Event { component: Some(component), ..self }
    }

    /// Takes the form of `events.k8s.io`, which names an action, and counts repeats in a series.
    pub fn during(self, action: &'static str) -> Event {
        Event { action: Some(action), ..self }
    }

    /// Leaves the object's `resourceVersion` out of the Event.
    pub fn at_no_revision(mut self) -> Event {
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
