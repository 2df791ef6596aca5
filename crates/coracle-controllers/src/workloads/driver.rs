//! The rules of ownership, applied to every workload controller from outside.

use coracle_object::{GroupResource, Key, value};
use coracle_ownership::{Claim, claim, controller_reference, references_without};

use super::replacements::Replacements;
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue};

/// A controller that is a pure function of an owner, its dependents and the time.
pub trait Workload: Send + 'static {
    fn resource(&self) -> &'static GroupResource;

    /// The resources that it controls. If the owner has a selector, the driver adopts and releases them.
    fn dependents(&self) -> Vec<&'static GroupResource>;

    /// While the owner is terminating, the driver drops every step that does more than remove a finalizer,
    /// and keeps the report.
    fn plan(&self, owned: &Owned, context: &Context, plan: &mut Plan);

    /// Whether the owner is this controller's to act on. If not, nothing is claimed for it either.
    fn manages(&self, _owner: &Item) -> bool {
        true
    }

    /// Whether to overlook an object altogether: it is neither adopted, released nor shown.
    fn ignores(&self, _candidate: &Item) -> bool {
        false
    }

    /// A condition for belonging to the owner, beyond its selector.
    fn fits(&self, _owner: &Item, _candidate: &Item) -> bool {
        true
    }

    /// A finalizer that a dependent gains when it is adopted, and loses when it is released.
    fn finalizer(&self) -> Option<&'static str> {
        None
    }

    /// Names the owners that a change affects, beyond the changes to themselves and to what they might claim.
    fn observe(&mut self, _change: &Change, _context: &Context, _queue: &mut Queue) {}
}

/// An owner and what it controls, once there is nothing left to adopt or release.
pub struct Owned<'a> {
    pub owner: &'a Item,
    dependents: Vec<(&'static GroupResource, Vec<&'a Item>)>,
}

impl<'a> Owned<'a> {
    pub fn of(&self, resource: &GroupResource) -> &[&'a Item] {
        self.dependents.iter().find(|(own, _)| *own == resource).map_or(&[], |(_, items)| items)
    }
}

pub fn drive(workload: impl Workload) -> Box<dyn Controller> {
    Box::new(Driver { dependents: workload.dependents(), workload, replacements: Replacements::default() })
}

struct Driver<W> {
    workload: W,
    dependents: Vec<&'static GroupResource>,
    replacements: Replacements,
}

impl<W: Workload> Controller for Driver<W> {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let (cluster, resource) = (context.cluster, self.workload.resource());
        if change.is(resource) {
            queue.add(&change.item.key);
            if change.touches(&["metadata.generation"]) {
                self.replacements.forget(change.item);
            }
        } else if self.dependents.contains(&&change.item.resource) {
            let owners = change.states().filter_map(|state| cluster.controller_of(state));
            for owner in owners.filter(|owner| owner.resource == *resource) {
                queue.add(&owner.key);
                self.replacements.observe(owner, change, context.now);
            }
            if let Some(orphan) = change.new.filter(|new| new.meta().controller().is_none()) {
                cluster.selecting(resource, orphan).for_each(|owner| queue.add(&owner.key));
            }
        }
        self.workload.observe(change, context, queue);
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        let Some(owner) = cluster.get(self.workload.resource(), key).filter(|owner| self.workload.manages(owner))
        else {
            return;
        };
        let mut owned = Owned { owner, dependents: Vec::new() };
        let mut claims = Vec::new();
        for &resource in &self.dependents {
            let mut kept = Vec::new();
            let candidates = cluster.controlled(owner, resource).chain(cluster.orphans(owner, resource));
            for item in candidates.filter(|item| !self.workload.ignores(item)) {
                let matches = (owner.selector().is_none() || owner.selects(item)) && self.workload.fits(owner, item);
                match claim(owner.meta(), item.meta(), matches) {
                    Claim::Keep => kept.push(item),
                    Claim::Adopt => claims.push(self.transfer(owner, item, true)),
                    Claim::Release => claims.push(self.transfer(owner, item, false)),
                    Claim::Ignore => {}
                }
            }
            owned.dependents.push((resource, kept));
        }
        if claims.is_empty() {
            self.workload.plan(&owned, context, plan);
        } else {
            // The view may lag behind a deletion that is orphaning the very objects that look free.
            plan.add(Action::confirm(owner));
            plan.then().extend(claims);
        }
        if owner.is_terminating() {
            plan.retain_steps(|action| action.only_finalizes);
        } else {
            self.replacements.pace(owner, context.now, plan);
            plan.only_while_unchanged(owner);
        }
    }
}

impl<W: Workload> Driver<W> {
    /// Adopts or releases. The revision precondition is what keeps two owners from both winning.
    fn transfer(&self, owner: &Item, item: &Item, adopt: bool) -> Action {
        let mut patch = value!({});
        let metadata = &mut patch["metadata"];
        metadata["ownerReferences"] = references_without(item.meta(), |reference| reference.uid() == owner.uid);
        if adopt {
            metadata["ownerReferences"].items_mut().insert(0, controller_reference(owner));
        }
        if let Some(own) = self.workload.finalizer() {
            metadata["finalizers"] =
                item.meta().finalizers().filter(|&other| other != own).chain(adopt.then_some(own)).collect();
        }
        Action::patch(item, patch)
    }
}
