//! The catalog as clients ask for it: one document per group and version, or all in one.

mod groups;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use bytes::Bytes;
use coracle_object::{Str, Value, join_api_version, value};
use coracle_schema::{ResourceInfo, SubresourceInfo};
use futures_util::future::join_all;

pub(crate) use self::groups::version_order;
use self::groups::{Group, Tie, groups};
use crate::{Api, Catalog, Resource};

fn unless_empty(texts: &[Str]) -> Option<Vec<Str>> {
    (!texts.is_empty()).then(|| texts.to_vec())
}

fn distinct<'a>(names: impl Iterator<Item = &'a Str>) -> Vec<&'a Str> {
    let mut seen = rustc_hash::FxHashSet::default();
    names.filter(|name| seen.insert(*name)).collect()
}

fn is_of_parents_version(info: &ResourceInfo, part: &SubresourceInfo) -> bool {
    (&part.group, &part.version) == (&info.group, &info.version)
}

/// A custom resource whose definition is being deleted advertises no writes.
fn verbs(resource: &Resource) -> Value {
    let is_terminating = resource.scheme.crd().is_some_and(|crd| crd.while_open().is_none());
    let is_withdrawn = |verb: &Str| is_terminating && matches!(verb.as_str(), "create" | "update" | "patch");
    resource.info.verbs.iter().filter(|verb| !is_withdrawn(verb)).collect()
}

impl Catalog {
    /// Every group, the core one too, in upstream's order.
    pub fn groups(&self) -> Vec<&Str> {
        distinct(self.resources().iter().map(|resource| &resource.info.group))
    }

    /// A group's versions, the preferred one first.
    pub fn versions(&self, group: &str) -> Vec<&Str> {
        distinct(
            self.resources()
                .iter()
                .filter(|resource| resource.info.group == group)
                .map(|resource| &resource.info.version),
        )
    }

    fn members(&self, group: &str, version: &str) -> Vec<&Arc<Resource>> {
        let is_member = |resource: &&Arc<Resource>| resource.info.group == group && resource.info.version == version;
        self.resources().iter().filter(is_member).collect()
    }
}

/// `/api`.
pub fn core_versions(server_address: &str) -> Value {
    let addresses = value!([{ "clientCIDR": "0.0.0.0/0", "serverAddress": server_address }]);
    value!({ "kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": addresses })
}

fn group_entry(Group { name, versions }: &Group) -> Value {
    let entry = |version: &Str| value!({ "groupVersion": join_api_version(name, version), "version": version });
    let versions: Vec<_> = versions.iter().map(entry).collect();
    value!({ "name": name, "preferredVersion": versions.first(), "versions": versions })
}

/// `/apis`.
pub fn group_list(api: &Api) -> Value {
    let named: Value = groups(api, &api.catalog(), Tie::ServiceName)
        .iter()
        .filter(|group| !group.name.is_empty())
        .map(group_entry)
        .collect();
    value!({ "kind": "APIGroupList", "apiVersion": "v1", "groups": named })
}

/// `/apis/GROUP`.
pub fn group(api: &Api, name: &str) -> Option<Value> {
    let mut group = group_entry(groups(api, &api.catalog(), Tie::ServiceName).iter().find(|group| group.name == name)?);
    group.set("kind", "APIGroup");
    group.set("apiVersion", "v1");
    Some(group)
}

/// `/apis/GROUP/VERSION` or `/api/v1`, and what `encode` makes of it. Both are kept with the catalog.
pub fn resource_list_once(
    catalog: &Catalog,
    group: &str,
    version: &str,
    encode: impl FnOnce(&Value) -> Bytes,
) -> Option<(Value, Bytes)> {
    Some(match catalog.resource_lists.lock().entry(join_api_version(group, version)) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(place) => {
            let list = resource_list(catalog, group, version)?;
            place.insert((list.clone(), encode(&list))).clone()
        }
    })
}

fn resource_list(catalog: &Catalog, group: &str, version: &str) -> Option<Value> {
    let mut entries = Vec::new();
    for resource in catalog.members(group, version) {
        let info = &resource.info;
        entries.push(value!({
            "name": &info.plural,
            "singularName": &info.singular,
            "namespaced": info.namespaced,
            "kind": &info.kind,
            "verbs": verbs(resource),
            "shortNames": unless_empty(&info.short_names),
            "categories": unless_empty(&info.categories),
            "storageVersionHash": Some(&info.storage_version_hash).filter(|hash| !hash.is_empty()),
        }));
        entries.extend(info.subresources.iter().map(|part| {
            let is_foreign = !is_of_parents_version(info, part);
            value!({
                "name": format!("{}/{}", info.plural, part.name),
                "singularName": "",
                "namespaced": info.namespaced,
                "group": is_foreign.then_some(&part.group),
                "version": is_foreign.then_some(&part.version),
                "kind": &part.kind,
                "verbs": part.verbs.clone(),
            })
        }));
    }
    (!entries.is_empty()).then(|| {
        value!({
            "kind": "APIResourceList",
            "apiVersion": (!group.is_empty()).then_some("v1"),
            "groupVersion": join_api_version(group, version),
            "resources": entries,
        })
    })
}

/// [`aggregated`] as `encode` gives it. That is kept with the catalog, unless another server has a part in it.
pub async fn aggregated_once(api: &Api, core: bool, encode: impl FnOnce(&Value) -> Bytes) -> Bytes {
    let (catalog, is_local) = (api.catalog(), || core || api.aggregator.extensions().is_empty());
    let kept = &catalog.discovery[usize::from(core)];
    if let Some(bytes) = kept.get().filter(|_| is_local()) {
        return bytes.clone();
    }
    let was_local = is_local();
    let bytes = encode(&aggregated(api, core).await);
    if was_local && is_local() { kept.get_or_init(|| bytes).clone() } else { bytes }
}

/// `/api` or `/apis` in one document.
pub async fn aggregated(api: &Api, core: bool) -> Value {
    let (catalog, extensions) = (api.catalog(), if core { Arc::default() } else { api.aggregator.extensions() });
    let fetching: Vec<_> = extensions.iter().map(|extension| api.aggregator.version_discovery(extension)).collect();
    let remote: Vec<_> =
        extensions.iter().map(|extension| extension.api_version()).zip(join_all(fetching).await).collect();
    let group = |Group { name, versions }: &Group| {
        let version = |version: &Str| {
            if let Some((_, entry)) = remote.iter().find(|(served, _)| *served == join_api_version(name, version)) {
                return entry.clone();
            }
            let resources: Value =
                catalog.members(name, version).into_iter().map(|resource| aggregated_resource(resource)).collect();
            value!({ "version": version, "resources": resources, "freshness": "Current" })
        };
        value!({ "metadata": { "name": (!core).then_some(name) }, "versions": versions.iter().map(version).collect::<Value>() })
    };
    let items: Value =
        groups(api, &catalog, Tie::GroupName).iter().filter(|group| group.name.is_empty() == core).map(group).collect();
    value!({ "kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "metadata": {}, "items": items })
}

fn aggregated_resource(resource: &Resource) -> Value {
    let info = &resource.info;
    // Upstream spells out a built-in kind's group and version only where they differ from the resource's.
    let response_kind = |spelled: bool, group: &Str, version: &Str, kind: &Str| match spelled || resource.is_custom {
        true => value!({ "group": group, "version": version, "kind": kind }),
        false => value!({ "group": "", "version": "", "kind": kind }),
    };
    let subresource = |part: &SubresourceInfo| {
        let kind = response_kind(!is_of_parents_version(info, part), &part.group, &part.version, &part.kind);
        value!({ "subresource": &part.name, "responseKind": kind, "verbs": part.verbs.clone() })
    };
    let subresources: Value = info.subresources.iter().map(subresource).collect();
    value!({
        "resource": &info.plural,
        "responseKind": response_kind(false, &info.group, &info.version, &info.kind),
        "scope": if info.namespaced { "Namespaced" } else { "Cluster" },
        "singularResource": &info.singular,
        "verbs": verbs(resource),
        "shortNames": unless_empty(&info.short_names),
        "categories": unless_empty(&info.categories),
        "subresources": Some(subresources).filter(|list| !list.is_zero()),
    })
}
