//! A cluster's objects as a scan found them, and as watch events then change them.

mod facts;
mod object;
mod owners;
mod twins;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use coracle_object::resources::{API_SERVICES, CRDS};
use coracle_object::{GroupResource, Str, Value, split_api_version};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::facts::{Facts, Lack};
pub use self::object::{Id, Object};
pub use self::owners::Lookup;
pub(crate) use self::owners::named;
use crate::{Catalog, Gap, Resource};

/// Resource, namespace and name.
type Place = (GroupResource, Str, Str);

#[derive(Clone, Debug)]
pub struct Model {
    pub catalog: Arc<Catalog>,
    objects: FxHashMap<Str, Object>,
    places: BTreeMap<Place, Str>,
    /// Further forms of the objects, under other kinds or names.
    twins: BTreeMap<Place, Object>,
    /// By an owner's UID, the UIDs of the objects that refer to it.
    references: FxHashMap<Str, BTreeSet<Str>>,
    /// The resources that were listed, each with its namespace, which is empty for all.
    covered: FxHashSet<(GroupResource, Str)>,
    unlisted: BTreeMap<GroupResource, String>,
    pub(crate) facts: Facts,
}

fn place(object: &Object) -> Place {
    (object.resource.name.clone(), object.namespace().into(), object.name().into())
}

impl Model {
    pub fn new(catalog: Arc<Catalog>) -> Model {
        let (objects, places, twins, references, covered, unlisted, facts) = Default::default();
        Model { catalog, objects, places, twins, references, covered, unlisted, facts }
    }

    /// Adds an object, in place of any with its name.
    pub fn insert(&mut self, object: Object) {
        self.vacate(&place(&object));
        let Some(object) = self.choose_between_twins(object) else { return };
        let uid = Str::from(object.uid());
        let defined = object.is(&CRDS).then(|| GroupResource::parse(object.name()));
        for reference in object.meta().owners() {
            self.references.entry(reference.uid().into()).or_default().insert(uid.clone());
        }
        self.places.insert(place(&object), uid.clone());
        self.objects.insert(uid, object);
        if let Some(resource) = defined {
            // Its objects now have a better claim to their UIDs.
            self.take_twins(&resource, "").into_iter().for_each(|twin| self.insert(twin));
        }
    }

    fn vacate(&mut self, place: &Place) {
        self.twins.remove(place);
        if let Some(uid) = self.places.get(place).cloned() {
            self.remove(&uid);
        }
    }

    pub fn remove(&mut self, uid: &str) -> Option<Object> {
        let object = self.objects.remove(uid)?;
        self.places.remove(&place(&object));
        for owner in object.meta().owners().map(|reference| reference.uid()) {
            if self.references.get_mut(owner).is_some_and(|all| all.remove(uid) && all.is_empty()) {
                self.references.remove(owner);
            }
        }
        Some(object)
    }

    /// Takes a whole list of a resource, in one namespace or with an empty one in all.
    pub fn replace(&mut self, resource: &GroupResource, namespace: &str, objects: Vec<Object>) {
        let earlier: Vec<Str> = self.list(resource, namespace).map(|object| object.uid().into()).collect();
        earlier.iter().for_each(|uid| drop(self.remove(uid)));
        self.take_twins(resource, namespace);
        objects.into_iter().filter(|object| !object.uid().is_empty()).for_each(|object| self.insert(object));
        self.covered.insert((resource.clone(), namespace.into()));
        if namespace.is_empty() {
            self.unlisted.remove(resource);
        }
    }

    /// Takes a watch event: `{type, object}`. Bookmarks and errors change nothing.
    pub fn apply(&mut self, resource: &Arc<Resource>, event: &Value) {
        match event["type"].str() {
            "ADDED" | "MODIFIED" => self.insert(Object::new(resource, event["object"].clone())),
            "DELETED" => self.remove_form(&Object::new(resource, event["object"].clone())),
            _ => {}
        }
    }

    /// Records that a resource could not be listed.
    pub fn miss(&mut self, resource: &GroupResource, problem: String) {
        self.unlisted.insert(resource.clone(), problem);
    }

    /// As if the resource had never been listed.
    pub(crate) fn forget(&mut self, resource: &GroupResource) {
        self.replace(resource, "", Vec::new());
        self.covered.retain(|(covered, _)| covered != resource);
    }

    pub(crate) fn forget_miss(&mut self, resource: &GroupResource) {
        self.unlisted.remove(resource);
    }

    /// Whatever could not be discovered or listed.
    pub fn gaps(&self) -> Vec<Gap> {
        let unlisted =
            self.unlisted.iter().map(|(name, problem)| Gap { what: name.to_string(), problem: problem.clone() });
        self.catalog.failed.iter().cloned().chain(unlisted).collect()
    }

    /// Whether an object that the model lacks there does not exist.
    pub fn covers(&self, resource: &GroupResource, namespace: &str) -> bool {
        ["", namespace].iter().any(|&scope| self.covered.contains(&(resource.clone(), scope.into())))
            && self.catalog.original.as_ref().is_none_or(|original| original.covers(resource, namespace))
    }

    /// Whether one object that the model lacks does not exist.
    pub(crate) fn is_absent(&self, resource: &GroupResource, namespace: &str, name: &str) -> bool {
        let is_only_uncopied = self.catalog.original.as_ref().is_some_and(|it| it.lacks(resource, namespace, name));
        self.covers(resource, namespace) && !is_only_uncopied
    }

    /// Whether kube-apiserver is known to serve a resource itself. A server behind an APIService might take a dry run
    /// for the real thing.
    pub(crate) fn honours_dry_runs(&self, resource: &Resource) -> bool {
        let (group, version) = split_api_version(&resource.api_version);
        let is_custom = || self.named(&CRDS, "", &resource.name.to_string()).is_some();
        match self.named(&API_SERVICES, "", &format!("{version}.{group}")) {
            Some(api) => api["spec"].is_set() && api["spec"]["service"].is_null(),
            None => resource.is_built_in() || (self.covers(&API_SERVICES, "") && is_custom()),
        }
    }

    pub fn get(&self, uid: &str) -> Option<&Object> {
        self.objects.get(uid)
    }

    pub fn named(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<&Object> {
        self.get(self.places.get(&(resource.clone(), namespace.into(), name.into()))?)
    }

    /// By resource, namespace and name.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.places.values().filter_map(|uid| self.get(uid))
    }

    /// A resource's objects by name. An empty namespace is all of them.
    pub fn list<'a>(&'a self, resource: &GroupResource, namespace: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        let start: Place = (resource.clone(), namespace.into(), Str::new());
        let from_start = self.places.range(start.clone()..);
        from_start
            .take_while(move |(place, _)| place.0 == start.0 && (start.1.is_empty() || place.1 == start.1))
            .filter_map(|(_, uid)| self.get(uid))
    }

    /// Everything in one namespace.
    pub fn within<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a Object> {
        let namespaced = self.catalog.stored().filter(|resource| resource.namespaced);
        namespaced.flat_map(move |resource| self.list(&resource.name, namespace))
    }

    /// Every object with a reference to this UID, valid or not.
    pub fn dependents<'a>(&'a self, uid: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.references.get(uid).into_iter().flatten().filter_map(|uid| self.get(uid))
    }
}
