//! The metadata that every object has.

use crate::time::Timestamp;
use crate::{Items, Key, Map, Value, view};

view! {
    pub struct Meta {
        name: &'a str = "name",
        generate_name: &'a str = "generateName",
        namespace: &'a str = "namespace",
        uid: &'a str = "uid",
        resource_version: &'a str = "resourceVersion",
        generation: i64 = "generation",
        created: Timestamp = "creationTimestamp",
        deletion_timestamp: Option<Timestamp> = "deletionTimestamp",
        deletion_grace_seconds: Option<i64> = "deletionGracePeriodSeconds",
        labels: &'a Map = "labels",
        annotations: &'a Map = "annotations",
        finalizers: Items<'a, &'a str> = "finalizers",
        owners: Items<'a, OwnerReference<'a>> = "ownerReferences",
    }

    pub struct OwnerReference {
        api_version: &'a str = "apiVersion",
        kind: &'a str = "kind",
        name: &'a str = "name",
        uid: &'a str = "uid",
        is_controller: bool = "controller",
        blocks_owner_deletion: bool = "blockOwnerDeletion",
    }
}

impl<'a> Meta<'a> {
    pub fn key(self) -> Key {
        Key::new(self.namespace(), self.name())
    }

    /// Whether the object has been marked for deletion.
    pub fn is_terminating(self) -> bool {
        self.0["deletionTimestamp"].is_set()
    }

    pub fn has_finalizer(self, finalizer: &str) -> bool {
        self.finalizers().any(|own| own == finalizer)
    }

    pub fn label(self, key: &str) -> Option<&'a str> {
        self.0["labels"][key].as_str()
    }

    pub fn annotation(self, key: &str) -> Option<&'a str> {
        self.0["annotations"][key].as_str()
    }

    pub fn controller(self) -> Option<OwnerReference<'a>> {
        self.owners().find(|owner| owner.is_controller())
    }
}

impl Value {
    #[inline]
    pub fn meta(&self) -> Meta<'_> {
        Meta(&self["metadata"])
    }
}
