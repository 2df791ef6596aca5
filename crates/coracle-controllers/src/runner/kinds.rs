//! The kinds that the controllers know: this server's own, and those of aggregated APIs.

use std::sync::Arc;

use coracle_api::Catalog;
use coracle_object::{GroupResource, Value, split_api_version};
use rustc_hash::FxHashMap;

use super::aggregated::Served;
use crate::engine::{Kind, Kinds};

pub struct KnownKinds {
    pub catalog: Arc<Catalog>,
    /// Each resource whose objects are or were in the view, and how it is served if they all are.
    pub aggregated: FxHashMap<GroupResource, Option<Served>>,
}

impl KnownKinds {
    pub fn served_elsewhere(&self, resource: &GroupResource) -> Option<&Served> {
        self.aggregated.get(resource)?.as_ref()
    }
}

impl Kinds for KnownKinds {
    fn serves(&self, resource: &GroupResource) -> bool {
        self.catalog.preferred(resource).is_some() || self.served_elsewhere(resource).is_some()
    }

    fn resolve(&self, api_version: &str, kind: &str) -> Option<Kind> {
        // Upstream's collector knows each kind in lower case too.
        let in_lower_case = || {
            let mut served = self.catalog.resources().iter().filter(|resource| resource.api_version == api_version);
            served.find(|resource| resource.info.kind.to_lowercase() == kind).cloned()
        };
        if let Some(resource) = self.catalog.for_kind(api_version, kind).or_else(in_lower_case) {
            return Some(Kind { resource: resource.stored_name().clone(), namespaced: resource.info.namespaced });
        }
        let mut aggregated = self.aggregated.values().flatten();
        let served = aggregated.find(|it| it.resource.group == split_api_version(api_version).0 && it.kind == kind)?;
        Some(Kind { resource: served.resource.clone(), namespaced: served.namespaced })
    }

    fn is_aggregated(&self, resource: &GroupResource) -> bool {
        self.aggregated.contains_key(resource) && self.catalog.preferred(resource).is_none()
    }

    fn type_warnings(&self, policy: &Value) -> Vec<Value> {
        coracle_api::type_warnings(&self.catalog, policy)
    }
}
