//! Finding objects by something other than their name.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use coracle_object::selector::{Operator, Selector};
use coracle_object::{GroupResource, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Item;
use crate::pod::Pod;
use coracle_object::resources::{EVENTS, PODS};

/// An object's place in the view, which an update does not change.
pub type Slot = u32;

pub type Label<'a> = (&'a str, &'a str);

/// What an object can be looked up by.
#[derive(Clone, Copy, Hash)]
pub enum Term<'a> {
    Owner(&'a str),
    /// The controller of an object that is no Pod, which `Owner` would have to find among all the Pods.
    ControllerOfOther(&'a str),
    Node(&'a str),
    /// A namespace, and the name of a PersistentVolumeClaim.
    Claim(&'a str, &'a str),
    /// A namespace, and the name of a ResourceClaim.
    DeviceClaim(&'a str, &'a str),
    /// A resource, a namespace, and a label that the object carries.
    Labelled(&'a GroupResource, &'a str, Label<'a>),
    /// As `Labelled`, for objects without a controller. Each of those is under `None` as well.
    Free(&'a GroupResource, &'a str, Option<Label<'a>>),
    /// A resource, a namespace, and one label that the object's selector demands, if it demands any.
    Selecting(&'a GroupResource, &'a str, Option<Label<'a>>),
}

impl Term<'_> {
    fn hash(self) -> u64 {
        FxBuildHasher.hash_one(self)
    }
}

/// Slots by the hash of a term. Terms can collide, so readers check what they find.
#[derive(Default)]
pub struct Index(FxHashMap<u64, BTreeSet<Slot>>);

impl Index {
    pub fn slots(&self, term: Term) -> impl ExactSizeIterator<Item = Slot> + use<'_> {
        self.0.get(&term.hash()).map(BTreeSet::iter).unwrap_or_default().copied()
    }

    /// The term that narrows a search for `selector` most.
    pub fn rarest<'a>(&self, selector: &'a Selector, term: impl Fn(Label<'a>) -> Term<'a>) -> Option<Term<'a>> {
        demanded_labels(selector).map(term).min_by_key(|&term| self.slots(term).len())
    }

    pub fn update(&mut self, slot: Slot, old: Option<&Item>, new: Option<&Item>) {
        let indexed = [
            "metadata.labels",
            "metadata.ownerReferences",
            "spec.nodeName",
            "spec.selector",
            "status.extendedResourceClaimStatus",
            "status.resourceClaimStatuses",
        ];
        let same = |(old, new): (&Item, &Item)| indexed.iter().all(|path| old.at(path) == new.at(path));
        if old.zip(new).is_some_and(|pair| pair.0.uid == pair.1.uid && same(pair)) {
            return;
        }
        if let Some(old) = old {
            each_term(old, |term| self.remove(term, slot));
            if let Some(selector) = old.selector() {
                for label in demanded_labels(selector).map(Some).chain([None]) {
                    self.remove(Term::Selecting(&old.resource, old.namespace(), label), slot);
                }
            }
        }
        if let Some(new) = new {
            each_term(new, |term| self.insert(term, slot));
            if let Some(selector) = new.selector() {
                let term = |label| Term::Selecting(&new.resource, new.namespace(), label);
                self.insert(self.rarest(selector, |label| term(Some(label))).unwrap_or(term(None)), slot);
            }
        }
    }

    fn insert(&mut self, term: Term, slot: Slot) {
        self.0.entry(term.hash()).or_default().insert(slot);
    }

    fn remove(&mut self, term: Term, slot: Slot) {
        let hash = term.hash();
        if self.0.get_mut(&hash).is_some_and(|slots| slots.remove(&slot) && slots.is_empty()) {
            self.0.remove(&hash);
        }
    }
}

pub fn labels_of(object: &Value) -> impl Iterator<Item = Label<'_>> {
    object.meta().labels().iter().map(|(key, value)| (key.as_str(), value.str()))
}

/// The labels that everything it matches has.
pub fn demanded_labels(selector: &Selector) -> impl Iterator<Item = Label<'_>> {
    selector.requirements().iter().filter_map(|requirement| match (requirement.operator, &requirement.values[..]) {
        (Operator::Equals | Operator::In, [value]) => Some((requirement.key.as_str(), value.as_str())),
        _ => None,
    })
}

fn each_term(item: &Item, mut visit: impl FnMut(Term)) {
    // Events are outside the owner graph, and nothing selects them.
    if item.resource == EVENTS {
        return;
    }
    let (resource, namespace) = (&item.resource, item.namespace());
    item.meta().owners().for_each(|owner| visit(Term::Owner(owner.uid())));
    labels_of(item).for_each(|label| visit(Term::Labelled(resource, namespace, label)));
    if item.meta().controller().is_none() {
        labels_of(item).map(Some).chain([None]).for_each(|label| visit(Term::Free(resource, namespace, label)));
    }
    if item.resource == PODS {
        let pod = Pod(item);
        pod.claims().for_each(|claim| visit(Term::Claim(namespace, &claim)));
        pod.device_claims().for_each(|claim| visit(Term::DeviceClaim(namespace, claim)));
        if pod.is_bound() {
            visit(Term::Node(pod.node()));
        }
    } else if let Some(controller) = item.meta().controller() {
        visit(Term::ControllerOfOther(controller.uid()));
    }
}
