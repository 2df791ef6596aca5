//! Which StorageClass a claim or a volume belongs to.

use std::cmp::Reverse;

use coracle_object::Value;

/// Older than `storageClassName`, and stronger.
pub(super) const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// The class that a claim or a volume names. A claim that names none may yet get the default; one that names `""`
/// will not.
pub fn class_of(object: &Value) -> Option<&str> {
    object.meta().annotation(CLASS_ANNOTATION).or(object["spec"]["storageClassName"].as_str())
}

pub fn is_default_class(class: &Value) -> bool {
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"]
        .iter()
        .any(|key| class.meta().annotation(key) == Some("true"))
}

/// Of several defaults the newest wins, and then the first by name.
pub fn default_class<'a>(classes: impl IntoIterator<Item = &'a Value>) -> Option<&'a Value> {
    let defaults = classes.into_iter().filter(|class| is_default_class(class));
    defaults.min_by_key(|class| (Reverse(class.meta().created()), class.meta().name()))
}
