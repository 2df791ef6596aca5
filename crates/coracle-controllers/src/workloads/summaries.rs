//! What a workload remembers of each owner's Pods, so that a plan reads only those that need attention.
//!
//! An owner that goes one Pod at a time is planned several times for each. Reading all its Pods in each of those
//! plans would make the whole quadratic.

use coracle_object::Str;
use rustc_hash::FxHashMap;

use crate::cluster::Item;

/// Reading fewer Pods afresh costs little, and most owners then take no memory. Tests have few Pods, and keep all.
pub const LEAST_PODS: usize = if cfg!(test) { 1 } else { 32 };

/// The driver adds each state of each Pod that the owner controls, the ignored ones too, and removes it when it has
/// passed. It starts afresh whenever that would not be enough.
pub trait Summary: Default + Send {
    /// The dotted paths of all in the owner that the summary and the owner's claims depend on.
    const BASIS: &[&str];

    fn add(&mut self, owner: &Item, pod: &Item);

    fn remove(&mut self, owner: &Item, pod: &Item);
}

/// For a workload that has no Pods of its own.
impl Summary for () {
    const BASIS: &[&str] = &[];

    fn add(&mut self, _: &Item, _: &Item) {}

    fn remove(&mut self, _: &Item, _: &Item) {}
}

/// By the owner's UID.
#[derive(Default)]
pub struct Summaries<S>(FxHashMap<Str, Counted<S>>);

#[derive(Default)]
struct Counted<S> {
    summary: S,
    pods: usize,
}

impl<S: Summary> Summaries<S> {
    /// That of the owner which is being planned.
    pub fn of(&mut self, owner: &Item) -> &mut S {
        &mut self.0.entry(owner.uid.clone()).or_default().summary
    }

    /// That of any owner, if one is kept.
    pub fn kept(&mut self, owner: &Item) -> Option<&mut S> {
        self.0.get_mut(&owner.uid).map(|counted| &mut counted.summary)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut S> {
        self.0.values_mut().map(|counted| &mut counted.summary)
    }

    pub(super) fn add(&mut self, owner: &Item, pod: &Item) {
        let counted = self.0.entry(owner.uid.clone()).or_default();
        counted.summary.add(owner, pod);
        counted.pods += 1;
    }

    pub(super) fn remove(&mut self, owner: &Item, pod: &Item) {
        if let Some(counted) = self.0.get_mut(&owner.uid) {
            counted.summary.remove(owner, pod);
            counted.pods -= 1;
        }
    }

    pub(super) fn forget(&mut self, owner: &Item) {
        self.0.remove(&owner.uid);
    }

    pub(super) fn forget_if_small(&mut self, owner: &Item) {
        if self.0.get(&owner.uid).is_some_and(|counted| counted.pods < LEAST_PODS) {
            self.forget(owner);
        }
    }
}
