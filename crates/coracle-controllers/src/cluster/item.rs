//! One object in the view, and one change to it.

use std::ops::Deref;
use std::sync::Arc;

use coracle_object::resources::*;
use coracle_object::selector::Selector;
use coracle_object::{GroupResource, Key, Str, Value, value};

/// A stored object, in its stored version. It reads as its [`Value`], and is cheap to clone.
#[derive(Clone, Debug)]
pub struct Item {
    pub resource: GroupResource,
    pub key: Key,
    pub uid: Str,
    pub revision: u64,
    pub value: Value,
    /// In a copy, whether it comes from the original and has not been written since.
    pub is_as_copied: bool,
    selector: Option<Arc<Selector>>,
}

impl Item {
    pub fn new(resource: GroupResource, key: Key, revision: u64, value: Value) -> Item {
        let selector = selector_of(&resource, &value).map(Arc::new);
        Item { uid: value["metadata"]["uid"].to_str(), resource, key, revision, value, is_as_copied: false, selector }
    }

    pub fn name(&self) -> &str {
        self.key.name()
    }

    pub fn namespace(&self) -> &str {
        self.key.namespace()
    }

    /// The key of another object in the same namespace.
    pub fn sibling(&self, name: &str) -> Key {
        Key::new(self.namespace(), name)
    }

    /// An `ObjectReference` to this state.
    pub fn reference(&self) -> Value {
        value!({
            "apiVersion": &self["apiVersion"],
            "kind": &self["kind"],
            "namespace": &self["metadata"]["namespace"],
            "name": self.name(),
            "uid": &self.uid,
            "resourceVersion": self.revision.to_string(),
        })
    }

    pub fn is_terminating(&self) -> bool {
        self.meta().is_terminating()
    }

    /// `spec.selector`, for the workloads, Services and disruption budgets that have one.
    pub fn selector(&self) -> Option<&Selector> {
        self.selector.as_deref()
    }

    pub fn selects(&self, other: &Item) -> bool {
        self.selector().is_some_and(|selector| selector.matches(other.meta().labels()))
    }
}

impl Deref for Item {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}

fn selector_of(resource: &GroupResource, object: &Value) -> Option<Selector> {
    let selector = object["spec"].get("selector")?;
    if [&SERVICES, &REPLICATION_CONTROLLERS].contains(&resource) {
        Some(Selector::from_map(selector.map()))
    } else if [&REPLICA_SETS, &DEPLOYMENTS, &STATEFUL_SETS, &DAEMON_SETS, &JOBS, &PDBS].contains(&resource) {
        Some(Selector::from_label_selector(selector).unwrap_or_else(|_| Selector::nothing()))
    } else {
        None
    }
}

/// A creation, update or removal. The view already holds its result.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// The new state, or the last one of a removed object.
    pub item: &'a Item,
    pub old: Option<&'a Item>,
    pub new: Option<&'a Item>,
}

impl<'a> Change<'a> {
    /// Every controller asks this of every change, and a length nearly always settles it.
    #[inline]
    pub fn is(&self, resource: &GroupResource) -> bool {
        self.item.resource.resource.len() == resource.resource.len() && self.item.resource == *resource
    }

    /// The states before and after, where they exist.
    pub fn states(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        self.old.into_iter().chain(self.new)
    }

    /// Whether the object came or went, or one of these dotted paths changed.
    pub fn touches(&self, paths: &[&str]) -> bool {
        self.old.zip(self.new).is_none_or(|(old, new)| paths.iter().any(|path| old.at(path) != new.at(path)))
    }
}
