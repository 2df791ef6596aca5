//! The one view of the cluster that all controllers read: every object, as of one revision.

mod index;
mod item;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_object::resources::PODS;
use coracle_object::selector::Selector;
use coracle_object::{GroupResource, Key, Original, Str};
pub use index::demanded_labels;
use index::{Index, Slot, Term};
pub use item::{Change, Item};
use rustc_hash::FxHashMap;

use crate::pod::Pod;

#[derive(Default)]
pub struct Cluster {
    /// If this is a copy of another cluster.
    pub original: Option<Arc<Original>>,
    slots: Vec<Option<Item>>,
    vacant: Vec<Slot>,
    by_key: FxHashMap<GroupResource, BTreeMap<Key, Slot>>,
    by_uid: FxHashMap<Str, Slot>,
    index: Index,
    reads: Cell<u64>,
}

impl Cluster {
    /// Stores or removes an object, and returns its former state.
    pub fn put(&mut self, resource: &GroupResource, key: &Key, new: Option<Item>) -> Option<Item> {
        let keys = self.by_key.entry(resource.clone()).or_default();
        let slot = match (keys.get(key), &new) {
            (Some(&slot), Some(_)) => slot,
            (_, None) => keys.remove(key).inspect(|&slot| self.vacant.push(slot))?,
            (None, Some(_)) => {
                let slot = self.vacant.pop().unwrap_or_else(|| {
                    self.slots.push(None);
                    (self.slots.len() - 1) as Slot
                });
                keys.insert(key.clone(), slot);
                slot
            }
        };
        let old = std::mem::replace(&mut self.slots[slot as usize], new);
        let new = self.slots[slot as usize].as_ref();
        if old.as_ref().map(|old| &old.uid) != new.map(|new| &new.uid) {
            old.as_ref().and_then(|old| self.by_uid.remove(&old.uid));
            self.by_uid.extend(new.map(|new| (new.uid.clone(), slot)));
        }
        self.index.update(slot, old.as_ref(), new);
        old
    }

    pub fn mark_if_copied(&self, mut item: Item) -> Item {
        item.is_as_copied = self.original.as_ref().is_some_and(|original| original.is_as_copied(&item, item.revision));
        item
    }

    /// Whether an object that is not in the view may exist in the original.
    pub fn lacks(&self, resource: &GroupResource, key: &Key) -> bool {
        self.original.as_ref().is_some_and(|original| original.lacks(resource, key.namespace(), key.name()))
    }

    pub fn lacks_uid(&self, uid: &str) -> bool {
        self.original.as_ref().is_some_and(|original| original.lacking_uids.contains(uid))
    }

    /// How many objects have been handed out, which is the measure of what a plan costs.
    pub fn reads(&self) -> u64 {
        self.reads.get()
    }

    pub fn get(&self, resource: &GroupResource, key: &Key) -> Option<&Item> {
        self.at(*self.by_key.get(resource)?.get(key)?)
    }

    /// An object of a resource without namespaces.
    pub fn named(&self, resource: &GroupResource, name: &str) -> Option<&Item> {
        self.get(resource, &Key::parse(name))
    }

    pub fn by_uid(&self, uid: &str) -> Option<&Item> {
        self.at(*self.by_uid.get(uid)?)
    }

    pub fn everything(&self) -> impl Iterator<Item = &Item> {
        self.slots.iter().flatten()
    }

    /// The resources that have had an object, in order.
    pub fn resources(&self) -> Vec<&GroupResource> {
        let mut resources: Vec<_> = self.by_key.keys().collect();
        resources.sort_unstable();
        resources
    }

    /// In order of their keys.
    pub fn all<'a>(&'a self, resource: &GroupResource) -> impl Iterator<Item = &'a Item> + use<'a> {
        self.by_key.get(resource).into_iter().flat_map(BTreeMap::values).filter_map(|&slot| self.at(slot))
    }

    /// In order of their names.
    pub fn within<'a>(&'a self, resource: &GroupResource, namespace: &str) -> impl Iterator<Item = &'a Item> + use<'a> {
        // '0' follows '/'.
        let range = Key::parse(&format!("{namespace}/"))..Key::parse(&format!("{namespace}0"));
        let slots = self.by_key.get(resource).map(|keys| keys.range(range)).unwrap_or_default();
        slots.filter_map(|(_, &slot)| self.at(slot))
    }

    /// Every object with an owner reference to this UID, in any namespace.
    pub fn dependents<'a, 'b>(&'a self, uid: &'b str) -> impl Iterator<Item = &'a Item> + use<'a, 'b> {
        self.find(Term::Owner(uid)).filter(move |item| item.meta().owners().any(|owner| owner.uid() == uid))
    }

    /// The objects of a resource whose controller is `owner`.
    pub fn controlled<'a>(&'a self, owner: &'a Item, resource: &'a GroupResource) -> impl Iterator<Item = &'a Item> {
        let term = if *resource == PODS { Term::Owner(&owner.uid) } else { Term::ControllerOfOther(&owner.uid) };
        self.find(term).filter(move |item| {
            item.resource == *resource
                && item.meta().controller().is_some_and(|controller| controller.uid() == owner.uid)
                && item.namespace() == owner.namespace()
        })
    }

    /// The objects with these keys, in the order that [`Cluster::controlled`] would give.
    pub fn each<'k>(&self, resource: &GroupResource, keys: impl IntoIterator<Item = &'k Key>) -> Vec<&Item> {
        let by_key = self.by_key.get(resource);
        let mut slots: Vec<_> = keys.into_iter().filter_map(|key| by_key?.get(key).copied()).collect();
        slots.sort_unstable();
        slots.into_iter().filter_map(|slot| self.at(slot)).collect()
    }

    pub fn controller_of(&self, item: &Item) -> Option<&Item> {
        self.by_uid(item.meta().controller()?.uid()).filter(|owner| owner.namespace() == item.namespace())
    }

    /// The objects of a resource and namespace that match.
    pub fn select<'a>(
        &'a self,
        resource: &'a GroupResource,
        namespace: &'a str,
        selector: &'a Selector,
    ) -> impl Iterator<Item = &'a Item> {
        let term = self.index.rarest(selector, |label| Term::Labelled(resource, namespace, label));
        let unindexed = term.is_none().then(|| self.within(resource, namespace));
        (term.into_iter().flat_map(|term| self.find(term)).chain(unindexed.into_iter().flatten()))
            .filter(move |item| item.resource == *resource && item.namespace() == namespace)
            .filter(|item| selector.matches(item.meta().labels()))
    }

    /// The objects of a resource that `owner` selects and that have no controller.
    pub fn orphans<'a>(&'a self, owner: &'a Item, resource: &'a GroupResource) -> impl Iterator<Item = &'a Item> {
        let term = |label| Term::Free(resource, owner.namespace(), label);
        let best = |selector| self.index.rarest(selector, |label| term(Some(label))).unwrap_or(term(None));
        (owner.selector().map(best).into_iter().flat_map(|term| self.find(term)))
            .filter(move |item| item.resource == *resource && item.meta().controller().is_none() && owner.selects(item))
    }

    /// The objects of a resource whose selector matches `item`.
    pub fn selecting<'a>(&'a self, resource: &'a GroupResource, item: &'a Item) -> impl Iterator<Item = &'a Item> {
        let labels = index::labels_of(item).map(Some).chain([None]);
        (labels.flat_map(|label| self.find(Term::Selecting(resource, item.namespace(), label))))
            .filter(move |owner| owner.resource == *resource && owner.namespace() == item.namespace())
            .filter(|owner| owner.selects(item))
    }

    pub fn pods_on<'a>(&'a self, node: &'a str) -> impl Iterator<Item = &'a Item> {
        self.find(Term::Node(node)).filter(move |pod| Pod(pod).node() == node)
    }

    /// The Pods that name a PersistentVolumeClaim, or that would create it as an ephemeral volume.
    pub fn pods_claiming<'a>(&'a self, claim: &'a Key) -> impl Iterator<Item = &'a Item> {
        self.find(Term::Claim(claim.namespace(), claim.name()))
            .filter(|pod| pod.namespace() == claim.namespace() && Pod(pod).claims().any(|name| name == claim.name()))
    }

    /// The Pods that name a ResourceClaim, or have had it made from a template.
    pub fn pods_with_devices_of<'a>(&'a self, claim: &'a Key) -> impl Iterator<Item = &'a Item> {
        self.find(Term::DeviceClaim(claim.namespace(), claim.name())).filter(|pod| {
            pod.namespace() == claim.namespace() && Pod(pod).device_claims().any(|name| name == claim.name())
        })
    }

    fn find<'a>(&'a self, term: Term) -> impl Iterator<Item = &'a Item> + use<'a> {
        self.index.slots(term).filter_map(|slot| self.at(slot))
    }

    fn at(&self, slot: Slot) -> Option<&Item> {
        self.reads.set(self.reads.get() + 1);
        self.slots[slot as usize].as_ref()
    }
}
