//! Where an owner reference leads.

use coracle_object::{Meta, OwnerReference};
use coracle_ownership::owner_namespace;

use super::{Model, Object};

#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    Present(&'a Object),
    /// No object has that kind, name and UID.
    Missing,
    /// The owner is in another namespace, where the collector does not look: to it, the owner is gone.
    Elsewhere(&'a Object),
    /// A cluster-scoped object names a namespaced kind. The collector leaves it alone.
    OutOfScope,
    /// The cluster does not serve that version of the kind. The collector leaves the dependent alone.
    Unserved,
    /// The kind could not be listed, so only the cluster knows.
    Unseen,
}

impl Lookup<'_> {
    pub fn name(self) -> &'static str {
        match self {
            Lookup::Present(_) => "Present",
            Lookup::Missing => "Missing",
            Lookup::Elsewhere(_) => "Elsewhere",
            Lookup::OutOfScope => "OutOfScope",
            Lookup::Unserved => "Unserved",
            Lookup::Unseen => "Unseen",
        }
    }

    /// What is wrong with the owner, to follow its name.
    pub fn problem(self, reference: OwnerReference) -> Option<String> {
        Some(match self {
            Lookup::Present(_) => return None,
            Lookup::Missing => "does not exist".to_owned(),
            Lookup::Elsewhere(owner) => format!("is in another namespace, {}", owner.namespace()),
            Lookup::OutOfScope => "is namespaced, and so cannot own a cluster-scoped object".to_owned(),
            Lookup::Unserved => format!("is of a kind that is not served in {}", reference.api_version()),
            Lookup::Unseen => "could not be looked at".to_owned(),
        })
    }
}

impl Model {
    /// Follows a reference as the collector does.
    pub fn owner(&self, dependent: Meta, reference: OwnerReference) -> Lookup<'_> {
        if self.catalog.original.as_ref().is_some_and(|original| original.lacking_uids.contains(reference.uid())) {
            return Lookup::Unseen;
        }
        let Some(resource) = self.catalog.of_kind(reference.api_version(), reference.kind()) else {
            let is_down = self.catalog.failed.iter().any(|gap| gap.what == reference.api_version());
            return if is_down { Lookup::Unseen } else { Lookup::Unserved };
        };
        let Some(namespace) = owner_namespace(dependent, resource.namespaced) else { return Lookup::OutOfScope };
        match self.served_as(&resource.name, reference.name(), reference.uid()) {
            Some(owner) if owner.namespace() == namespace => Lookup::Present(owner),
            Some(owner) => Lookup::Elsewhere(owner),
            None if self.covers(&resource.name, namespace) => Lookup::Missing,
            None => Lookup::Unseen,
        }
    }

    /// The object that controls this one, if it is there.
    pub fn controller(&self, object: &Object) -> Option<&Object> {
        match self.owner(object.meta(), object.meta().controller()?) {
            Lookup::Present(owner) => Some(owner),
            _ => None,
        }
    }
}

/// `Kind/name`, as an [`Id`](super::Id) prints.
pub(crate) fn named(reference: OwnerReference) -> String {
    format!("{}/{}", reference.kind(), reference.name())
}
