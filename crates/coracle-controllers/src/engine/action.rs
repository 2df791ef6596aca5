//! One request that a controller wants made.

use std::sync::Arc;

use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Key, Status, Str, Value, conditions, value};
use coracle_ownership::Propagation;

use crate::cluster::Item;
use crate::events::Event;

#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    Create(Value),
    Update(Value),
    /// A JSON merge patch.
    Patch(Value),
    /// A server-side apply that forces conflicts.
    Apply {
        manager: &'static str,
        configuration: Value,
    },
    Delete {
        propagation: Option<Propagation>,
        grace_seconds: Option<i64>,
    },
    /// Reads the object past the view, and fails with a conflict if it was replaced or is terminating.
    Confirm,
    /// Reads past the view, and fails with a conflict if the object with this UID is there after all.
    ConfirmGone,
    /// Never fails: a refusal is part of the answer.
    Ask(super::Inquiry),
}

/// The container whose emptying a delete is part of, which decides what admission hears of it.
#[derive(Clone, Copy)]
pub enum Emptying {
    /// As of an item of a deleted collection.
    Namespace,
    /// Nothing.
    Definition,
}

/// The name of the object that was written, or the refusal.
pub type Outcome = Result<Str, Status>;

type Describe = dyn Fn(Result<&str, &Status>) -> Option<Event> + Send + Sync;

/// An action on an existing object holds only for the UID and revision that the controller saw.
#[derive(Clone)]
pub struct Action {
    pub verb: Verb,
    pub resource: GroupResource,
    /// The name is empty when the server is to generate one.
    pub key: Key,
    pub subresource: &'static str,
    pub uid: Option<Str>,
    pub revision: Option<u64>,
    /// Whether all that it does is take a finalizer off.
    pub only_finalizes: bool,
    pub emptying: Option<Emptying>,
    pub(super) describe: Option<Arc<Describe>>,
}

impl Action {
    fn new(resource: &GroupResource, key: Key, verb: Verb) -> Action {
        let resource = resource.clone();
        Action {
            verb,
            resource,
            key,
            subresource: "",
            uid: None,
            revision: None,
            only_finalizes: false,
            emptying: None,
            describe: None,
        }
    }

    pub(super) fn on(item: &Item, verb: Verb) -> Action {
        let action = Action::new(&item.resource, item.key.clone(), verb);
        Action { uid: Some(item.uid.clone()), revision: Some(item.revision), ..action }
    }

    /// The object is in the resource's stored version.
    pub fn create(resource: &GroupResource, object: Value) -> Action {
        Action::new(resource, object.meta().key(), Verb::Create(object))
    }

    /// Replaces the object by an edited copy.
    pub fn update(item: &Item, object: Value) -> Action {
        Action::on(item, Verb::Update(object))
    }

    pub fn update_status(item: &Item, status: Value) -> Action {
        let mut object = item.value.clone();
        object.set("status", status);
        Action::update(item, object).through("status")
    }

    pub fn patch(item: &Item, patch: Value) -> Action {
        Action::on(item, Verb::Patch(patch))
    }

    /// `fields` is all that `manager` is to own, without the object's type and name.
    pub fn apply(item: &Item, manager: &'static str, mut fields: Value) -> Action {
        fields.set("apiVersion", &item["apiVersion"]);
        fields.set("kind", &item["kind"]);
        fields.set("metadata", value!({ "name": item.name(), "namespace": &item["metadata"]["namespace"] }));
        Action::on(item, Verb::Apply { manager, configuration: fields })
    }

    pub fn apply_status(item: &Item, manager: &'static str, status: Value) -> Action {
        Action::apply(item, manager, value!({ "status": status })).through("status")
    }

    /// Applies one condition, unless the object has it. It keeps its time while its status stays the same.
    pub fn apply_condition(item: &Item, manager: &'static str, condition: Value, now: Timestamp) -> Option<Action> {
        let (kind, mut status) = (condition["type"].to_str(), item["status"].clone());
        conditions::set(&mut status, condition, now);
        let own = value!({ "conditions": [conditions::find(&status, &kind)] });
        (status != item["status"]).then(|| Action::apply_status(item, manager, own))
    }

    pub fn confirm_gone(resource: &GroupResource, key: Key, uid: &str) -> Action {
        Action { uid: Some(uid.into()), ..Action::new(resource, key, Verb::ConfirmGone) }
    }

    /// Sets one field of the metadata, or removes it when `value` is null.
    pub fn set_metadata(item: &Item, field: &str, value: Value) -> Action {
        let mut patch = value!({});
        patch["metadata"][field] = value;
        Action::patch(item, patch)
    }

    pub fn add_finalizer(item: &Item, finalizer: &str) -> Action {
        Action::set_metadata(item, "finalizers", item.meta().finalizers().chain([finalizer]).collect())
    }

    pub fn remove_finalizer(item: &Item, finalizer: &str) -> Action {
        let others = item.meta().finalizers().filter(|&other| other != finalizer).collect();
        Action { only_finalizes: true, ..Action::set_metadata(item, "finalizers", others) }
    }

    /// Deletes with the resource's default policy and grace period.
    pub fn delete(item: &Item) -> Action {
        Action::on(item, Verb::Delete { propagation: None, grace_seconds: None })
    }

    pub fn delete_with(item: &Item, propagation: Propagation) -> Action {
        Action::on(item, Verb::Delete { propagation: Some(propagation), grace_seconds: None })
    }

    /// Deletes a Pod without a grace period.
    pub fn force_delete(pod: &Item) -> Action {
        Action::on(pod, Verb::Delete { propagation: None, grace_seconds: Some(0) }).at_any_revision()
    }

    /// Assigns a Pod to a node.
    pub fn bind(pod: &Item, node: &str) -> Action {
        let binding = value!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": { "name": pod.name(), "namespace": pod.namespace(), "uid": &pod.uid },
            "target": { "kind": "Node", "name": node },
        });
        Action::create(&pod.resource, binding).through("binding")
    }

    pub fn confirm(item: &Item) -> Action {
        Action::on(item, Verb::Confirm).at_any_revision()
    }

    pub fn through(self, subresource: &'static str) -> Action {
        Action { subresource, ..self }
    }

    pub fn emptying(self, container: Emptying) -> Action {
        Action { emptying: Some(container), ..self.at_any_revision() }
    }

    /// Keeps the UID as the only precondition.
    pub fn at_any_revision(self) -> Action {
        Action { revision: None, ..self }
    }

    /// Records an Event about the outcome, which is the written object's name or the refusal.
    /// A refusal that only means that the view was behind is not described.
    pub fn noting(self, describe: impl Fn(Result<&str, &Status>) -> Option<Event> + Send + Sync + 'static) -> Action {
        Action { describe: Some(Arc::new(describe)), ..self }
    }

    pub fn noting_success(self, event: Event) -> Action {
        self.noting(move |outcome| outcome.is_ok().then(|| event.clone()))
    }

    /// The answer to [`Verb::Confirm`], given the live object.
    pub fn confirmed_by(&self, live: &Value) -> Result<(), Status> {
        if self.uid.as_deref() == Some(live.meta().uid()) && !live.meta().is_terminating() {
            return Ok(());
        }
        Err(Status::conflict(&self.resource, self.key.name(), "it has been deleted"))
    }

    /// The answer to [`Verb::ConfirmGone`], given what a read of the live object gave.
    pub fn confirmed_gone_by(&self, read: Result<Value, Status>) -> Result<(), Status> {
        match read {
            Ok(live) if self.uid.as_deref() == Some(live.meta().uid()) && !live.meta().is_terminating() => {
                Err(Status::conflict(&self.resource, self.key.name(), "it still exists"))
            }
            // A 404 that names no object may come from a server that has stopped serving the resource.
            Err(refusal) if !refusal.is_not_found() || refusal.details["name"] != self.key.name() => Err(refusal),
            _ => Ok(()),
        }
    }

    /// Whether a refusal comes from a race, and not from anything that a user should hear about.
    pub(super) fn lost_a_race(&self, refusal: &Status) -> bool {
        let vanished = refusal.is_not_found() && refusal.details["name"] == self.key.name();
        let namespace_gone = refusal.is_not_found() && refusal.details["kind"] == "namespaces";
        refusal.is_conflict() || vanished || namespace_gone || refusal.has_cause("NamespaceTerminating")
    }
}
