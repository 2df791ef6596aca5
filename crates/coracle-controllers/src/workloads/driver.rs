//! The rules of ownership, applied to every workload controller from outside.

use coracle_object::resources::PODS;
use coracle_object::{GroupResource, Key, value};
use coracle_ownership::{Claim, claim, controller_reference, references_without};

use super::replacements::Replacements;
use super::{Summaries, Summary};
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue};

/// A controller that is a pure function of an owner, its dependents and the time.
pub trait Workload: Send + 'static {
    /// How it sees its Pods.
    type Summary: Summary;

    fn resource(&self) -> &'static GroupResource;

    /// The resources that it controls. If the owner has a selector, the driver adopts and releases them.
    fn dependents(&self) -> Vec<&'static GroupResource>;

    /// While the owner is terminating, the driver drops every step that does more than remove a finalizer,
    /// and keeps the report.
    fn plan(&self, owned: &Owned, summaries: &mut Summaries<Self::Summary>, context: &Context, plan: &mut Plan);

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
    fn observe(&mut self, _: &Change, _: &mut Summaries<Self::Summary>, _: &Context, _: &mut Queue) {}
}

/// An owner and what it controls other than Pods, once there is nothing left to adopt or release.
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
    let (replacements, summaries) = Default::default();
    Box::new(Driver { dependents: workload.dependents(), workload, replacements, summaries })
}

struct Driver<W: Workload> {
    workload: W,
    dependents: Vec<&'static GroupResource>,
    replacements: Replacements,
    /// One is kept only while its owner has no Pod to release.
    summaries: Summaries<W::Summary>,
}

impl<W: Workload> Controller for Driver<W> {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let (cluster, resource) = (context.cluster, self.workload.resource());
        if change.is(resource) {
            queue.add(&change.item.key);
            if change.touches(&["metadata.generation"]) {
                self.replacements.forget(change.item);
            }
            if change.touches(W::Summary::BASIS) || !self.workload.manages(change.item) {
                self.summaries.forget(change.item);
            }
        } else if self.dependents.contains(&&change.item.resource) {
            let owners = change.states().filter_map(|state| cluster.controller_of(state));
            for owner in owners.filter(|owner| owner.resource == *resource) {
                queue.add(&owner.key);
                self.replacements.observe(owner, change, context.now);
            }
            if change.is(&PODS) {
                self.follow(change, cluster);
            }
            if let Some(orphan) = change.new.filter(|new| new.meta().controller().is_none()) {
                cluster.selecting(resource, orphan).for_each(|owner| queue.add(&owner.key));
            }
        }
        self.workload.observe(change, &mut self.summaries, context, queue);
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        let Some(owner) = cluster.get(self.workload.resource(), key).filter(|owner| self.workload.manages(owner))
        else {
            return;
        };
        let mut owned = Owned { owner, dependents: Vec::new() };
        let (mut claims, mut may_keep_summary) = (Vec::new(), true);
        for &resource in &self.dependents {
            let mut kept = Vec::new();
            let is_summed_up = *resource == PODS && self.summaries.kept(owner).is_some();
            let controlled = (!is_summed_up).then(|| cluster.controlled(owner, resource));
            for item in controlled.into_iter().flatten() {
                match self.is_rightly_held(owner, item) {
                    true if *resource == PODS => self.summaries.add(owner, item),
                    true => kept.extend((!self.workload.ignores(item)).then_some(item)),
                    false => {
                        claims.extend(self.claim(owner, item));
                        may_keep_summary &= *resource != PODS;
                    }
                }
            }
            let orphans = cluster.orphans(owner, resource).filter(|item| !self.workload.ignores(item));
            claims.extend(orphans.filter_map(|item| self.claim(owner, item)));
            owned.dependents.push((resource, kept));
        }
        if claims.is_empty() {
            self.workload.plan(&owned, &mut self.summaries, context, plan);
        } else {
            // The view may lag behind a deletion that is orphaning the very objects that look free.
            plan.add(Action::confirm(owner));
            plan.then().extend(claims);
        }
        match may_keep_summary {
            true => self.summaries.forget_if_small(owner),
            false => self.summaries.forget(owner),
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
    /// Brings the summaries of a Pod's owners up to date.
    fn follow(&mut self, change: &Change, cluster: &Cluster) {
        if let Some(old) = change.old
            && let Some(owner) = cluster.controller_of(old)
        {
            self.summaries.remove(owner, old);
        }
        if let Some(new) = change.new
            && let Some(owner) = cluster.controller_of(new).filter(|owner| self.summaries.kept(owner).is_some())
        {
            match self.is_rightly_held(owner, new) {
                true => self.summaries.add(owner, new),
                false => self.summaries.forget(owner),
            }
        }
    }

    fn matches(&self, owner: &Item, item: &Item) -> bool {
        (owner.selector().is_none() || owner.selects(item)) && self.workload.fits(owner, item)
    }

    /// Whether an object that the owner controls is to stay so.
    fn is_rightly_held(&self, owner: &Item, item: &Item) -> bool {
        self.workload.ignores(item) || self.matches(owner, item)
    }

    fn claim(&self, owner: &Item, item: &Item) -> Option<Action> {
        match claim(owner.meta(), item.meta(), self.matches(owner, item)) {
            Claim::Adopt => Some(self.transfer(owner, item, true)),
            Claim::Release => Some(self.transfer(owner, item, false)),
            Claim::Keep | Claim::Ignore => None,
        }
    }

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
