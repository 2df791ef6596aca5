//! One object of the model, and how an answer names it.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use coracle_object::pods::CONTAINER_LISTS;
use coracle_object::resources::{PODS, SECRETS};
use coracle_object::text::{shell_word, unless_empty};
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::well_known::{ACCOUNT_UID, LAST_APPLIED};
use coracle_object::{GroupResource, Map, Str, Value, conditions, value};

use crate::Resource;

/// It reads as its [`Value`], and is cheap to clone.
#[derive(Clone, Debug)]
pub struct Object {
    pub resource: Arc<Resource>,
    pub value: Value,
}

impl Object {
    /// Keeps only what the analyses read, and nothing that may hold a Secret's values.
    pub fn new(resource: &Arc<Resource>, mut value: Value) -> Object {
        value.set("apiVersion", &resource.api_version);
        value.set("kind", &resource.kind);
        if value.meta().finalizers().is_empty() {
            value["metadata"].remove("managedFields");
        }
        if resource.name == SECRETS {
            retain(&mut value, &["apiVersion", "kind", "metadata"]);
            // Tools keep copies of the whole object in annotations.
            value["metadata"].edit("annotations", |all| retain(all, &[ACCOUNT_UID]));
        } else if resource.name == PODS {
            for list in CONTAINER_LISTS {
                value.edit("spec", |spec| spec.edit(list, |containers| containers.edit_items(trim_container)));
            }
        }
        value.set_at("metadata.annotations", {
            let mut annotations = value.meta().annotations().clone();
            annotations.remove(LAST_APPLIED);
            (!annotations.is_empty()).then_some(annotations)
        });
        Object { resource: resource.clone(), value }
    }

    pub fn is(&self, resource: &GroupResource) -> bool {
        self.resource.name == *resource
    }

    pub fn uid(&self) -> &str {
        self.meta().uid()
    }

    pub fn name(&self) -> &str {
        self.meta().name()
    }

    pub fn namespace(&self) -> &str {
        self.meta().namespace()
    }

    /// When it was deleted. The timestamp itself is the end of the grace period.
    pub fn terminating_since(&self) -> Option<Timestamp> {
        let grace = self.meta().deletion_grace_seconds().unwrap_or(0);
        self.meta().deletion_timestamp().map(|deadline| add_seconds(deadline, grace.saturating_neg()))
    }

    /// The order in which answers list objects.
    pub(crate) fn rank(&self) -> (&str, &str, &str, &str) {
        (self.namespace(), &self.resource.kind, self.name(), self.uid())
    }

    /// The condition of this type, or null.
    pub(crate) fn condition(&self, kind: &str) -> &Value {
        conditions::find(&self["status"], kind)
    }

    pub fn id(&self) -> Id {
        Id::of(&self.resource, self)
    }
}

/// Commands and plain variables are bulky, and may hold passwords. Only a `subPathExpr` depends on the latter.
fn trim_container(container: &mut Value) {
    container.remove("command");
    container.remove("args");
    if container["volumeMounts"].items().iter().all(|mount| mount["subPathExpr"].is_null()) {
        container.edit("env", |all| all.items_mut().retain(|variable| variable["valueFrom"].is_set()));
    }
}

fn retain(value: &mut Value, keys: &[&str]) {
    value.map_mut().retain(|key, _| keys.contains(&key.as_str()));
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}

/// Which object is meant. It prints as `Kind/name`.
#[derive(Clone, Debug, PartialEq)]
pub struct Id {
    pub resource: Arc<Resource>,
    pub namespace: Str,
    pub name: Str,
    pub uid: Str,
}

impl Id {
    pub fn of(resource: &Arc<Resource>, object: &Value) -> Id {
        let meta = object.meta();
        Id {
            resource: resource.clone(),
            namespace: meta.namespace().into(),
            name: meta.name().into(),
            uid: meta.uid().into(),
        }
    }

    pub fn path(&self) -> String {
        self.resource.path(&self.namespace, &self.name)
    }

    /// The arguments that name it to kubectl or to `coracle`, safe to paste into a shell.
    pub fn arguments(&self) -> String {
        let object = shell_word(&format!("{}/{}", self.resource.name, self.name));
        if self.namespace.is_empty() { object } else { format!("{object} -n {}", shell_word(&self.namespace)) }
    }

    pub fn to_value(&self) -> Value {
        value!({
            "apiVersion": &self.resource.api_version,
            "kind": &self.resource.kind,
            "namespace": unless_empty(&self.namespace),
            "name": &self.name,
            "uid": unless_empty(&self.uid),
        })
    }

    /// Its JSON form, with the entries of `more` beside its own.
    pub fn to_value_with(&self, more: Value) -> Value {
        let own = self.to_value();
        own.map().iter().chain(more.map().iter()).collect::<Map>().into()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.resource.kind, self.name)
    }
}
