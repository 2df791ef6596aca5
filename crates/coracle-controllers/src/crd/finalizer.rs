//! Deletes the objects of a terminating definition, and then lets it go.

use coracle_object::resources::CRDS;
use coracle_object::{GroupResource, Key, conditions};
use coracle_ownership::CLEANUP_FINALIZER;
use coracle_schema::built_in_resources;
use rustc_hash::FxHashMap;

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Emptying, Plan, Queue, Spec};

pub static SPEC: Spec = Spec::of_api_server("definition-cleanup", |_| Box::<CrdFinalizer>::default());

#[derive(Default)]
struct CrdFinalizer {
    /// The definitions being emptied, by the resource that they define.
    terminating: FxHashMap<GroupResource, Key>,
}

fn resource_of(definition: &Item) -> GroupResource {
    GroupResource::new(definition["spec"]["group"].str(), definition["spec"]["names"]["plural"].str())
}

fn is_due(definition: &Item) -> bool {
    definition.is_terminating() && definition.meta().has_finalizer(CLEANUP_FINALIZER)
}

impl Controller for CrdFinalizer {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if let Some(key) = self.terminating.get(&change.item.resource) {
            queue.add(key);
        }
        if change.is(&CRDS) && change.new.is_some_and(is_due) {
            self.terminating.insert(resource_of(change.item), change.item.key.clone());
            queue.add(&change.item.key);
        } else if change.is(&CRDS) {
            self.terminating.remove(&resource_of(change.item));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(definition) = context.cluster.get(&CRDS, key).filter(|item| is_due(item)) else { return };
        let (resource, mut object) = (resource_of(definition), definition.value.clone());
        let mut report = |holds: bool, reason: &str, message: &str| {
            conditions::set(&mut object["status"], conditions::new("Terminating", holds, reason, message), context.now);
        };
        let is_built_in = built_in_resources()
            .iter()
            .any(|info| (&info.group, &info.plural) == (&resource.group, &resource.resource));
        let mut remaining = context.cluster.all(&resource).peekable();
        // Watchers see the deletion in progress even if there is nothing to delete, as they do upstream.
        let just_marked = conditions::find(&definition["status"], "Terminating")["reason"] == "InstanceDeletionPending";

        if is_built_in {
            report(false, "OverlappingBuiltInResource", "instances overlap with built-in resources in storage");
        } else if !conditions::is_true(&definition["status"], "Established") {
            report(false, "NeverEstablished", "resource was never established");
        } else if just_marked || remaining.peek().is_some() {
            match context.failure {
                // The message names whichever object was refused first, and rewriting it would defeat the back-off.
                _ if conditions::find(&definition["status"], "Terminating")["reason"] == "InstanceDeletionFailed" => {}
                Some(failure) => {
                    report(
                        true,
                        "InstanceDeletionFailed",
                        &format!("could not issue all deletes: {}", failure.refusal),
                    );
                }
                None => report(true, "InstanceDeletionInProgress", "CustomResource deletion is in progress"),
            }
            let doomed = remaining.filter(|item| !item.is_terminating());
            plan.extend(doomed.map(|item| Action::delete(item).emptying(Emptying::Definition)));
            return plan.report_object(definition, object);
        } else {
            report(false, "InstanceDeletionCompleted", "removed all instances");
        }
        object["metadata"]["finalizers"] =
            definition.meta().finalizers().filter(|name| *name != CLEANUP_FINALIZER).collect();
        plan.report_object(definition, object);
    }
}
