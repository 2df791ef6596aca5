//! The resources that are served at one moment.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use coracle_kinds::kind_for;
use coracle_object::{GroupResource, Str, Value, join_api_version};
use coracle_openapi::{Descriptions, Documents, Published};
use coracle_release::Version;
use coracle_schema::{ResourceInfo, built_in_resources};
use coracle_store::Store;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{Resource, Settings};

pub struct Catalog {
    resources: Vec<Arc<Resource>>,
    by_plural: FxHashMap<Str, Vec<Arc<Resource>>>,
    by_kind: FxHashMap<Str, Vec<Arc<Resource>>>,
    /// Resources in a stored version that is not served, through which the server and its controllers still write.
    unserved: FxHashMap<GroupResource, Arc<Resource>>,
    version: Version,
    openapi: OnceLock<Documents>,
    /// `/apis` and `/api` in the aggregated form, encoded, since every new client asks for both.
    pub(crate) discovery: [OnceLock<Bytes>; 2],
    /// The `APIResourceList` of each version that has been asked for, and its encoding.
    pub(crate) resource_lists: Mutex<FxHashMap<Str, (Value, Bytes)>>,
}

impl Catalog {
    /// The built-in resources that the release and `--runtime-config` leave or make served.
    pub(crate) fn built_in(store: &Store, legacy_apis: bool, settings: &Settings) -> Catalog {
        let (release, mut served, mut unserved) = (settings.release, Vec::new(), Vec::new());
        for info in built_in_resources() {
            let is_served = info.availability.holds_in(&release) && settings.runtime_config.serves(info, legacy_apis);
            if is_served || is_stored_version(info, release.version()) {
                let resource = Resource::built_in(info, store, release).map(Arc::new);
                if is_served { &mut served } else { &mut unserved }.extend(resource);
            }
        }
        Catalog::of(Vec::new(), release.version()).with_custom(served, unserved)
    }

    /// `resources` are in discovery's order, with each group's preferred version first.
    fn of(resources: Vec<Arc<Resource>>, version: Version) -> Catalog {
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
            version,
            unserved: FxHashMap::default(),
            openapi: OnceLock::new(),
            discovery: Default::default(),
            resource_lists: Mutex::default(),
        }
    }

    pub(crate) fn with_custom(&self, served: Vec<Arc<Resource>>, unserved: Vec<Arc<Resource>>) -> Catalog {
        let stored = unserved.into_iter().filter(|resource| resource.api_version == resource.scheme.stored_version());
        let unserved = stored.map(|resource| (resource.name.clone(), resource)).chain(self.unserved.clone()).collect();
        Catalog { unserved, ..Catalog::of([self.resources.clone(), served].concat(), self.version) }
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
        self.openapi.get_or_init(|| Documents::new(self.version, published, descriptions))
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

/// Whether the release has some version of the resource that is stored as this one.
fn is_stored_version(info: &ResourceInfo, version: Version) -> bool {
    let own = join_api_version(&info.group, &info.version);
    let mut siblings = built_in_resources().iter().filter(|other| other.plural == info.plural && other.is_in(version));
    siblings.any(|other| {
        kind_for(&join_api_version(&other.group, &other.version), &other.kind)
            .is_some_and(|kind| kind.api_version == own)
    })
}
