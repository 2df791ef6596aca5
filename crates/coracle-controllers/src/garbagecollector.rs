//! The garbage collector. It tracks whom a change concerns; `coracle_ownership` decides what becomes of them.

use std::collections::BTreeSet;

use coracle_object::resources::{CRDS, EVENTS};
use coracle_object::{Key, Meta, OwnerReference, Str, Value};
use coracle_ownership::{
    Graph, Owner, Propagation, Verdict, judge, owner_namespace, references_without, waits_for_dependents,
};
use rustc_hash::FxHashMap;

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec, Tier};
use crate::events::Event;

pub static SPEC: Spec = Spec {
    tier: Tier::Ownership,
    component: "garbage-collector-controller",
    ..Spec::new("collector", "generic-garbage-collector", |_| Box::<GarbageCollector>::default())
};

/// Keys are UIDs.
#[derive(Default)]
struct GarbageCollector {
    /// Objects with an owner of a kind that is not served, which a new CRD may change.
    unresolved: BTreeSet<Key>,
    /// The kinds of removed owners that still have dependents: those are collected even if the kind goes too.
    departed: FxHashMap<Str, (Value, Value)>,
}

impl Controller for GarbageCollector {
    fn kinds_changed(&mut self, _: &Context, queue: &mut Queue) {
        self.unresolved.iter().for_each(|key| queue.add(key));
    }

    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let (cluster, item) = (context.cluster, change.item);
        if change.is(&CRDS) {
            self.kinds_changed(context, queue);
        }
        let relevant = ["metadata.ownerReferences", "metadata.finalizers", "metadata.deletionTimestamp"];
        if change.is(&EVENTS) || !change.touches(&relevant) {
            return;
        }
        let is_waiting = |state: Option<&Item>| state.is_some_and(|item| waits_for_dependents(item.meta()));
        if change.new.is_none() || (is_waiting(change.new) && !is_waiting(change.old)) {
            cluster.dependents(&item.uid).for_each(|dependent| queue.add(&Key::parse(&dependent.uid)));
        }
        if change.new.is_none() {
            self.unresolved.remove(&Key::parse(&item.uid));
            // An aggregated object also leaves the view when its API does.
            if !context.kinds.is_aggregated(&item.resource) && cluster.dependents(&item.uid).next().is_some() {
                self.departed.insert(item.uid.clone(), (item["apiVersion"].clone(), item["kind"].clone()));
            }
        } else if !item.meta().owners().is_empty() || item.is_terminating() {
            queue.add(&Key::parse(&item.uid));
        }
        for uid in change.old.iter().flat_map(|old| old.meta().owners()).map(OwnerReference::uid) {
            match cluster.by_uid(uid) {
                Some(owner) if owner.is_terminating() => queue.add(&Key::parse(uid)),
                None if cluster.dependents(uid).next().is_none() => drop(self.departed.remove(uid)),
                _ => {}
            }
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(item) = context.cluster.by_uid(key.as_str()) else { return };
        self.unresolved.remove(key);
        if !item.is_terminating() && context.failure.is_none() {
            warn_of_foreign_owners(item, context, plan);
        }
        let verdict = judge(&Owners { context, departed: &self.departed }, item.meta());
        if matches!(verdict, Verdict::Disown(_) | Verdict::Delete(_) | Verdict::BreakCycle) {
            confirm_losses(item, context, plan);
        }
        match verdict {
            Verdict::Keep | Verdict::Blocked => {}
            Verdict::Unresolved => drop(self.unresolved.insert(key.clone())),
            Verdict::Disown(lost) => plan.add(disown(item, |uid| lost.binary_search(&uid).is_ok())),
            Verdict::Delete(policy) => plan.add(Action::delete_with(item, policy)),
            Verdict::BreakCycle => {
                let mut references = item["metadata"]["ownerReferences"].clone();
                references
                    .edit_items(|reference| reference.edit("blockOwnerDeletion", |blocks| *blocks = false.into()));
                plan.add(Action::set_metadata(item, "ownerReferences", references));
                plan.then().add(Action::delete_with(item, Propagation::Foreground));
            }
            Verdict::OrphanDependents => {
                plan.extend(
                    context.cluster.dependents(&item.uid).map(|dependent| disown(dependent, |uid| uid == item.uid)),
                );
            }
            Verdict::Finalize(finalizer) => plan.add(Action::remove_finalizer(item, finalizer)),
        }
    }
}

/// Where two servers are involved, an owner may be missing from the view only because its news is late.
fn confirm_losses(item: &Item, context: &Context, plan: &mut Plan) {
    for reference in item.meta().owners().filter(|owner| context.cluster.by_uid(owner.uid()).is_none()) {
        if let Some(kind) = context.kinds.resolve(reference.api_version(), reference.kind())
            && (context.kinds.is_aggregated(&kind.resource) || context.kinds.is_aggregated(&item.resource))
            && let Some(namespace) = owner_namespace(item.meta(), kind.namespaced)
        {
            plan.add(Action::confirm_gone(&kind.resource, Key::new(namespace, reference.name()), reference.uid()));
        }
    }
    plan.then();
}

fn disown(item: &Item, is_lost: impl Fn(&str) -> bool) -> Action {
    Action::set_metadata(item, "ownerReferences", references_without(item.meta(), |reference| is_lost(reference.uid())))
}

fn warn_of_foreign_owners(item: &Item, context: &Context, plan: &mut Plan) {
    let namespace = item.namespace();
    for reference in item.meta().owners() {
        if context.cluster.by_uid(reference.uid()).is_some_and(|owner| !["", namespace].contains(&owner.namespace())) {
            let (version, kind, name, uid) =
                (reference.api_version(), reference.kind(), reference.name(), reference.uid());
            let message = format!(
                "ownerRef [{version}/{kind}, namespace: {namespace}, name: {name}, uid: {uid}] \
                 does not exist in namespace \"{namespace}\""
            );
            plan.event(Event::warning(item, "OwnerRefInvalidNamespace", message).at_no_revision());
        }
    }
}

/// The view as an owner graph. It holds every write up to one revision, and an owner is older than any
/// reference to its UID, so an owner that is missing here is gone for good, however far the view lags.
struct Owners<'a> {
    context: &'a Context<'a>,
    departed: &'a FxHashMap<Str, (Value, Value)>,
}

impl Graph for Owners<'_> {
    fn owner(&self, dependent: Meta, reference: OwnerReference) -> Owner<'_> {
        if self.context.cluster.lacks_uid(reference.uid()) {
            return Owner::Unresolvable;
        }
        let Some(kind) = self.context.kinds.resolve(reference.api_version(), reference.kind()) else {
            return match self.departed.get(reference.uid()) {
                Some((version, kind)) if *version == reference.api_version() && *kind == reference.kind() => {
                    Owner::Absent
                }
                _ => Owner::Unresolvable,
            };
        };
        let Some(namespace) = owner_namespace(dependent, kind.namespaced) else { return Owner::Unresolvable };
        let is_named = |owner: &&Item| {
            owner.resource == kind.resource && (owner.namespace(), owner.name()) == (namespace, reference.name())
        };
        self.context
            .cluster
            .by_uid(reference.uid())
            .filter(is_named)
            .map_or(Owner::Absent, |owner| Owner::Present(owner.meta()))
    }

    fn dependents(&self, uid: &str) -> impl Iterator<Item = Meta<'_>> {
        self.context.cluster.dependents(uid).map(|dependent| dependent.meta())
    }
}
