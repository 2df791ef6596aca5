//! The bindings by subject. The index catches up at each use, so a write is in force as soon as it is acknowledged.

use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_object::{Key, Str, User};
use coracle_store::{Collection, Object};
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use rustc_hash::FxHashMap;

use super::{role_reference, subject_namespace};

pub struct Bindings {
    sources: [Arc<Collection>; 2],
    index: RwLock<Index>,
}

#[derive(Default)]
pub struct Index {
    /// For each namespace (empty for the cluster), the bindings of each user and of each group.
    scopes: FxHashMap<Str, [Subjects; 2]>,
    /// The revision up to which each source has been taken in.
    seen: Option<[u64; 2]>,
}

type Subjects = FxHashMap<Str, FxHashMap<Key, Bound>>;

pub struct Bound {
    pub binding: Arc<Object>,
    /// The first place of the subject in the binding.
    pub subject: usize,
    pub role_kind: Str,
    pub role: Key,
}

impl Bindings {
    pub fn new(sources: [Arc<Collection>; 2]) -> Bindings {
        Bindings { sources, index: RwLock::default() }
    }

    /// Asking again while the guard is held may deadlock.
    pub fn index(&self) -> RwLockReadGuard<'_, Index> {
        let latest = || Some(self.sources.each_ref().map(|source| source.last_change()));
        let index = self.index.read();
        if index.seen == latest() {
            return index;
        }
        drop(index);
        let mut index = self.index.write();
        // Read before the objects, so a change may be taken in twice, which does no harm.
        let latest = latest();
        if index.seen != latest && index.catch_up(&self.sources).is_none() {
            index.scopes.clear();
            self.sources.iter().flat_map(|source| source.all("")).for_each(|binding| index.add(&binding));
        }
        index.seen = latest;
        RwLockWriteGuard::downgrade(index)
    }
}

/// Each with 0 for a user and 1 for a group.
fn subjects(binding: &Object) -> impl Iterator<Item = (usize, Str)> {
    binding.value["subjects"].items().iter().map(|subject| {
        let name = subject["name"].to_str();
        match subject["kind"].str() {
            "User" => (0, name),
            "Group" => (1, name),
            _ => (0, format!("system:serviceaccount:{}:{name}", subject_namespace(subject, binding)).into()),
        }
    })
}

impl Index {
    /// In no order, and a binding may come twice.
    pub fn held<'a>(&'a self, user: &'a User, namespace: &'a str) -> impl Iterator<Item = &'a Bound> {
        let scopes = [Some(namespace).filter(|name| !name.is_empty()), Some("")].into_iter();
        scopes.filter_map(|scope| self.scopes.get(scope?)).flat_map(|[users, groups]| {
            let of_groups = user.groups.iter().filter_map(|group| groups.get(group));
            users.get(&user.name).into_iter().chain(of_groups).flat_map(FxHashMap::values)
        })
    }

    pub fn namespaces(&self) -> BTreeSet<Str> {
        self.scopes.keys().cloned().collect()
    }

    pub fn users_in(&self, scope: &str) -> impl Iterator<Item = &Str> + use<'_> {
        self.scopes.get(scope).into_iter().flat_map(|[users, _]| users.keys())
    }

    /// `None` if the store no longer knows all that has changed.
    fn catch_up(&mut self, sources: &[Arc<Collection>; 2]) -> Option<()> {
        for (source, seen) in sources.iter().zip(self.seen?).filter(|(source, seen)| source.last_change() != *seen) {
            for change in source.changes_after(seen).ok()? {
                change.previous.iter().chain(&change.new).for_each(|binding| self.remove(binding));
                change.new.iter().for_each(|binding| self.add(binding));
            }
        }
        Some(())
    }

    fn add(&mut self, binding: &Arc<Object>) {
        let (kind, role) = role_reference(&binding.value);
        for (subject, (class, name)) in subjects(binding).enumerate() {
            let scope = self.scopes.entry(binding.meta().namespace().into()).or_default();
            let bound = Bound { binding: binding.clone(), subject, role_kind: kind.into(), role: role.clone() };
            scope[class].entry(name).or_default().entry(binding.meta().key()).or_insert(bound);
        }
    }

    fn remove(&mut self, binding: &Object) {
        let (namespace, key) = (binding.meta().namespace(), binding.meta().key());
        let Some(scope) = self.scopes.get_mut(namespace) else { return };
        for (class, name) in subjects(binding) {
            if scope[class].get_mut(&name).is_some_and(|held| held.remove(&key).is_some() && held.is_empty()) {
                scope[class].remove(&name);
            }
        }
        if scope.iter().all(FxHashMap::is_empty) {
            self.scopes.remove(namespace);
        }
    }
}
