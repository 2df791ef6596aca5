//! Custom resources in the catalog. They are worked out from the stored definitions, so each is served from the
//! moment that it is Established.

mod scale;
mod scheme;
pub(crate) mod versions;
mod webhook;

use std::sync::Arc;

use coracle_kinds::apiextensions::is_established;
use coracle_object::text::to_base64;
use coracle_object::{GroupResource, Str, Value, join_api_version};
use coracle_schema::{ResourceInfo, SubresourceInfo};
use coracle_store::{Collection, Object};
use ring::digest::{SHA256, digest};
use rustc_hash::FxHashMap;

use self::scheme::CustomScheme;
use crate::resource::LazyShape;
use crate::scheme::Scheme;
use crate::write::Unstructured;
use crate::{Api, Resource};

const VERBS: [&str; 8] = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

/// What each established definition has been compiled to, by its UID.
#[derive(Default)]
pub(crate) struct CompiledCrds(FxHashMap<Str, Arc<CompiledCrd>>);

struct CompiledCrd {
    source: Value,
    scheme: Arc<CustomScheme>,
    /// Every version, served or not.
    resources: Vec<Arc<Resource>>,
}

impl Drop for CompiledCrd {
    fn drop(&mut self) {
        self.scheme.retire();
    }
}

impl CompiledCrds {
    /// Compiles only the definitions whose spec or names differ from those in `self`.
    pub fn updated(&self, crds: &Arc<Collection>, api: &Api) -> CompiledCrds {
        let mut compiled = FxHashMap::default();
        for object in crds.all("") {
            let (source, uid) = (&object.value, object.meta().uid());
            // A built-in resource of the same name keeps its objects to itself.
            if !is_established(source) || api.built_in.preferred(&stored_name(source)).is_some() {
                continue;
            }
            let is_current = |known: &&Arc<CompiledCrd>| {
                ["spec", "status.acceptedNames"].iter().all(|path| known.source.at(path) == source.at(path))
            };
            let known = self.0.get(uid).filter(is_current).cloned();
            compiled.insert(uid.into(), known.unwrap_or_else(|| Arc::new(CompiledCrd::new(&object, crds, api))));
        }
        CompiledCrds(compiled)
    }

    /// The served resources in discovery's order, and the rest.
    pub fn resources(&self) -> (Vec<Arc<Resource>>, Vec<Arc<Resource>>) {
        let mut all: Vec<_> = self.0.values().flat_map(|crd| &crd.resources).cloned().collect();
        all.sort_by_cached_key(|resource| {
            let ResourceInfo { group, version, plural, .. } = &resource.info;
            (group.clone(), versions::rank(version), plural.clone())
        });
        all.into_iter().partition(|resource| resource.crd_version["served"].bool())
    }
}

fn stored_name(crd: &Value) -> GroupResource {
    GroupResource::new(crd.at("spec.group").str(), crd.at("spec.names.plural").str())
}

impl CompiledCrd {
    fn new(stored: &Object, crds: &Arc<Collection>, api: &Api) -> CompiledCrd {
        let source = &stored.value;
        let (scheme, name) = (Arc::new(CustomScheme::new(stored, crds.clone(), api)), stored_name(source));
        let resource = |version: &Value| {
            let info = info(source, version, scheme.stored_version());
            let api_version = join_api_version(&info.group, &info.version);
            let rules = scheme.rules(&api_version)?.clone();
            let shape = LazyShape::Custom(rules.clone());
            Some(Arc::new(Resource {
                name: name.clone(),
                deprecation: versions::deprecation(source, version),
                is_custom: true,
                release: *api.release(),
                crd_version: version.clone(),
                rules,
                decoder: &Unstructured,
                hook_version: api_version.clone(),
                hook_shape: shape.clone(),
                scheme: scheme.clone(),
                collection: api.store.collection(&name),
                recent_drafts: Default::default(),
                effects: None,
                info,
                api_version,
                shape,
            }))
        };
        let resources = source.at("spec.versions").items().iter().filter_map(resource).collect();
        CompiledCrd { source: source.clone(), scheme, resources }
    }
}

fn info(crd: &Value, version: &Value, stored_version: &str) -> ResourceInfo {
    let names = crd.at("status.acceptedNames");
    let (group, name, kind) = (crd.at("spec.group").to_str(), version["name"].to_str(), names["kind"].to_str());
    let list = |key: &str| names[key].items().iter().map(Value::to_str).collect();
    let parts = [("status", [&*group, &*name, &*kind]), ("scale", ["autoscaling", "v1", "Scale"])];
    let subresource = |(name, [group, version, kind]): (&str, [&str; 3])| SubresourceInfo {
        availability: Default::default(),
        name: name.into(),
        group: group.into(),
        version: version.into(),
        kind: kind.into(),
        verbs: ["get", "patch", "update"].map(Str::from).into(),
    };
    let hash = digest(&SHA256, format!("{stored_version}/{}", crd.at("spec.names.kind").str()).as_bytes());
    ResourceInfo {
        subresources: parts
            .into_iter()
            .filter(|(part, _)| version["subresources"][*part].is_set())
            .map(subresource)
            .collect(),
        plural: names["plural"].to_str(),
        singular: names["singular"].to_str(),
        list_kind: names["listKind"].to_str(),
        namespaced: *crd.at("spec.scope") == "Namespaced",
        verbs: VERBS.map(Str::from).into(),
        short_names: list("shortNames"),
        categories: list("categories"),
        storage_version_hash: to_base64(&hash.as_ref()[..8]).into(),
        legacy: false,
        is_off_by_default: false,
        availability: Default::default(),
        version: name,
        group,
        kind,
    }
}
