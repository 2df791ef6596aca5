//! The resources that are served at one moment.

use std::sync::{Arc, OnceLock};

use coracle_object::{GroupResource, Str};
use coracle_openapi::{Descriptions, Documents, Published};
use coracle_schema::{ResourceInfo, built_in_resources};
use coracle_store::Store;
use rustc_hash::FxHashMap;

use crate::{Resource, RuntimeConfig};

pub struct Catalog {
    resources: Vec<Arc<Resource>>,
    by_plural: FxHashMap<Str, Vec<Arc<Resource>>>,
    by_kind: FxHashMap<Str, Vec<Arc<Resource>>>,
    /// Resources in a stored version that is not served, through which the server and its controllers still write.
    unserved: FxHashMap<GroupResource, Arc<Resource>>,
    openapi: OnceLock<Documents>,
}

impl Catalog {
    /// The built-in resources that `--runtime-config` leaves or makes served.
    pub(crate) fn configured(store: &Store, legacy: bool, runtime_config: &RuntimeConfig) -> Catalog {
        let usual = Catalog::built_in(store, legacy);
        if runtime_config.is_empty() {
            return usual;
        }
        Catalog::built_in(store, true).serving(|info| {
            let usually = usual.find(&info.group, &info.version, &info.plural).is_some();
            runtime_config.serves(info, usually)
        })
    }

    fn built_in(store: &Store, legacy: bool) -> Catalog {
        let served = built_in_resources().iter().filter(|info| legacy || !info.legacy);
        Catalog::of(served.filter_map(|info| Resource::built_in(info, store)).map(Arc::new).collect())
    }

    /// `resources` are in discovery's order, with each group's preferred version first.
    pub(crate) fn of(resources: Vec<Arc<Resource>>) -> Catalog {
        let index = |key: fn(&Resource) -> &Str| {
            let mut index: FxHashMap<_, Vec<_>> = FxHashMap::default();
            resources
                .iter()
                .for_each(|resource| index.entry(key(resource).clone()).or_default().push(resource.clone()));
            index
        };
        Catalog {
            by_plural: index(|resource| &resource.info.plural),
            by_kind: index(|resource| &resource.info.kind),
            resources,
            unserved: FxHashMap::default(),
            openapi: OnceLock::new(),
        }
    }

    pub(crate) fn with_custom(&self, served: Vec<Arc<Resource>>, unserved: Vec<Arc<Resource>>) -> Catalog {
        let stored = unserved.into_iter().filter(|resource| resource.api_version == resource.scheme.stored_version());
        let unserved = stored.map(|resource| (resource.name.clone(), resource)).chain(self.unserved.clone()).collect();
        Catalog { unserved, ..Catalog::of([self.resources.clone(), served].concat()) }
    }

    pub(crate) fn serving(self, is_served: impl Fn(&ResourceInfo) -> bool) -> Catalog {
        let (served, unserved) = self.resources.into_iter().partition(|resource| is_served(&resource.info));
        Catalog::of(Vec::new()).with_custom(served, unserved)
    }

    /// Every version of every resource.
    pub fn resources(&self) -> &[Arc<Resource>] {
        &self.resources
    }

    /// The OpenAPI of these resources. The first call's descriptions are kept.
    pub fn openapi(&self, descriptions: Option<Descriptions>) -> &Documents {
        let published = self.resources.iter().map(|resource| Published {
            info: resource.info.clone(),
            crd_version: resource.crd_version.clone(),
            returns_deleted: resource.rules.traits().returns_deleted,
        });
        self.openapi.get_or_init(|| Documents::new(published, descriptions))
    }

    pub fn is_built_in_group(&self, group: &str) -> bool {
        self.resources.iter().any(|resource| resource.info.group == group && !resource.is_custom)
    }

    pub fn find(&self, group: &str, version: &str, plural: &str) -> Option<Arc<Resource>> {
        let mut named = self.by_plural.get(plural)?.iter();
        named.find(|resource| resource.info.group == group && resource.info.version == version).cloned()
    }

    pub fn for_kind(&self, api_version: &str, kind: &str) -> Option<Arc<Resource>> {
        self.by_kind.get(kind)?.iter().find(|resource| resource.api_version == api_version).cloned()
    }

    /// The version that upstream's collector and namespace controller use, which may take a conversion webhook.
    /// One on simulated Pods cannot answer, and is spared the call.
    pub fn discovered(&self, name: &GroupResource) -> Option<Arc<Resource>> {
        let best = self.by_plural.get(&name.resource).and_then(|all| all.iter().find(|it| it.name == *name));
        best.filter(|it| it.is_custom && !it.scheme.has_simulated_webhook()).cloned().or_else(|| self.preferred(name))
    }

    /// The stored version if there is a way to it, since that needs no conversion; otherwise the group's best.
    pub fn preferred(&self, name: &GroupResource) -> Option<Arc<Resource>> {
        if let Some(unserved) = self.unserved.get(name) {
            return Some(unserved.clone());
        }
        let mut versions = self.by_plural.get(&name.resource)?.iter().filter(|resource| resource.name == *name);
        let stored = versions.clone().find(|resource| resource.api_version == resource.scheme.stored_version());
        stored.or_else(|| versions.next()).cloned()
    }
}
