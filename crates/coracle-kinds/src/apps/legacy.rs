//! What the removed workload versions did differently.

use coracle_object::{Value, value};

use super::workload;
use crate::Write;
use crate::check::At;

pub(super) const EXTENSIONS: &str = "extensions/v1beta1";
pub(super) const BETA_1: &str = "apps/v1beta1";
pub(super) const BETA_2: &str = "apps/v1beta2";

/// The two oldest versions take a missing selector and missing labels from the template.
pub(super) fn default_from_template(object: &mut Value) {
    let labels = object.at("spec.template.metadata.labels");
    if labels.is_set() && object.at("spec.selector").is_null() {
        object.set_at("spec.selector", value!({ "matchLabels": labels }));
    }
    workload::default_labels(object);
}

/// Only the two oldest versions let a selector change.
pub(super) fn fixed_selector(object: At, write: &Write) {
    object.down("spec.selector").when(![EXTENSIONS, BETA_1].contains(&write.api_version)).immutable();
}

/// A number that an old version has in its spec, and that later ones carry in an annotation.
pub(super) struct Carried(pub &'static str);

impl Carried {
    pub fn get(&self, object: &Value) -> Option<i64> {
        object.meta().annotation(self.0)?.parse().ok()
    }

    pub fn set(&self, object: &mut Value, number: Option<i64>) {
        let mut annotations = object.at("metadata.annotations").clone();
        annotations.set(self.0, number.map(|number| number.to_string()));
        object.set_at("metadata.annotations", (!annotations.is_zero()).then_some(annotations));
    }

    pub fn take(&self, object: &mut Value) -> Option<i64> {
        let number = self.get(object);
        self.set(object, None);
        number
    }

    /// Why the annotation cannot be read as a number, if it cannot.
    pub fn unreadable(&self, object: &Value) -> Option<String> {
        let text = object.meta().annotation(self.0)?;
        coracle_object::text::parse_int("ParseInt", text).err()
    }
}
