//! The model with imagined changes laid over it.

use coracle_object::resources::{CRDS, NAMESPACES};
use coracle_object::{GroupResource, Meta, OwnerReference, Str};
use coracle_ownership::{DefaultPolicy, Graph, Owner, default_policy};
use rustc_hash::FxHashMap;

use crate::{Gap, Lookup, Model, Object};

/// Changes only take references away, so the model's indexes still lead to everything.
pub(crate) struct Overlay<'a> {
    pub model: &'a Model,
    /// `None` for an object that is gone.
    pub changed: FxHashMap<Str, Option<Object>>,
    /// They keep every namespace from going, since its controller cannot ask them what they hold.
    pub unavailable_apis: Vec<Gap>,
}

pub(crate) fn policy_of(object: &Object) -> DefaultPolicy {
    default_policy(&object.resource.name, &object.resource.api_version)
}

/// Whether the collector pays the object any heed.
pub(crate) fn is_collected(object: &Object) -> bool {
    policy_of(object) != DefaultPolicy::Unsupported
}

impl<'a> Overlay<'a> {
    pub fn of(model: &'a Model) -> Overlay<'a> {
        Overlay { model, changed: FxHashMap::default(), unavailable_apis: model.catalog.failed.clone() }
    }

    pub fn get(&self, uid: &str) -> Option<&Object> {
        self.changed.get(uid).map_or_else(|| self.model.get(uid), Option::as_ref)
    }

    fn current<'s>(&'s self, object: &'s Object) -> Option<&'s Object> {
        self.changed.get(object.uid()).map_or(Some(object), Option::as_ref)
    }

    pub fn named(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<&Object> {
        self.current(self.model.named(resource, namespace, name)?)
    }

    pub fn list<'s>(
        &'s self,
        resource: &GroupResource,
        namespace: &str,
    ) -> impl Iterator<Item = &'s Object> + use<'s, 'a> {
        self.model.list(resource, namespace).filter_map(|object| self.current(object))
    }

    pub fn referring_to(&self, uid: &str) -> impl Iterator<Item = &Object> {
        let present = self.model.dependents(uid).filter_map(|object| self.current(object));
        present.filter(move |object| is_collected(object) && object.meta().owners().any(|owner| owner.uid() == uid))
    }

    /// What a Namespace or a CRD contains.
    pub fn contents<'s>(&'s self, container: &'s Object) -> Vec<&'s Object> {
        if container.is(&NAMESPACES) {
            return self.model.within(container.name()).filter_map(|object| self.current(object)).collect();
        }
        self.list(&GroupResource::parse(container.name()), "").collect()
    }

    pub fn containers(&self, object: &Object) -> impl Iterator<Item = &Object> {
        let namespace = self.named(&NAMESPACES, "", object.namespace());
        namespace.into_iter().chain(self.named(&CRDS, "", &object.resource.name.to_string()))
    }
}

impl Graph for Overlay<'_> {
    fn owner(&self, dependent: Meta, reference: OwnerReference) -> Owner<'_> {
        match self.model.owner(dependent, reference) {
            Lookup::Present(owner) => self.current(owner).map_or(Owner::Absent, |owner| Owner::Present(owner.meta())),
            Lookup::Missing | Lookup::Elsewhere(_) => Owner::Absent,
            Lookup::OutOfScope | Lookup::Unserved | Lookup::Unseen => Owner::Unresolvable,
        }
    }

    fn dependents(&self, uid: &str) -> impl Iterator<Item = Meta<'_>> {
        self.referring_to(uid).map(|dependent| dependent.meta())
    }
}
