//! The groups and versions that are served, here or by an aggregated API, in the order that clients prefer them.

use std::cmp::Reverse;

use coracle_object::resources::API_SERVICES;
use coracle_object::{Str, Value, value};

use crate::custom::versions::rank;
use crate::{Api, Catalog};

/// A CRD's group and versions have these.
const GROUP_PRIORITY: i64 = 1000;
const VERSION_PRIORITY: i64 = 100;

pub(super) struct Group {
    pub name: Str,
    pub versions: Vec<Str>,
}

/// Of an APIService's `spec`.
pub(crate) fn version_order(spec: &Value) -> impl Ord + use<> {
    (Reverse(spec["versionPriority"].int()), rank(&spec["version"].to_str()))
}

/// What orders aggregated groups of equal priority, which upstream's two forms of discovery disagree on.
pub(super) enum Tie {
    GroupName,
    ServiceName,
}

pub(super) fn groups(api: &Api, catalog: &Catalog, tie: Tie) -> Vec<Group> {
    let local =
        |name: &Str| Group { name: name.clone(), versions: catalog.versions(name).into_iter().cloned().collect() };
    let mut groups: Vec<_> = catalog.groups().into_iter().map(local).collect();
    let spec = |group: &str, version: &Str| match api.stored(&API_SERVICES, "", &format!("{version}.{group}")) {
        Some(service) => service.value["spec"].clone(),
        None => {
            let priority = if catalog.is_built_in_group(group) { i64::MAX } else { GROUP_PRIORITY };
            value!({ "version": version, "groupPriorityMinimum": priority, "versionPriority": VERSION_PRIORITY })
        }
    };
    let order = |group: &Group| {
        let priorities = group.versions.iter().map(|version| spec(&group.name, version)["groupPriorityMinimum"].int());
        let version = group.versions.first().filter(|_| matches!(tie, Tie::ServiceName)).cloned();
        (Reverse(priorities.max()), version, group.name.clone())
    };
    for extensions in api.aggregator.extensions().chunk_by(|one, other| one.group() == other.group()) {
        let name = Str::from(extensions[0].group());
        let known = groups.iter().position(|group| group.name == name);
        let mut group =
            known.map_or_else(|| Group { name: name.clone(), versions: Vec::new() }, |index| groups.remove(index));
        group.versions.retain(|version| extensions.iter().all(|extension| extension.version() != version));
        group.versions.extend(extensions.iter().map(|extension| extension.version().into()));
        group.versions.sort_by_cached_key(|version| version_order(&spec(&name, version)));
        let own = order(&group);
        groups.insert(groups.iter().position(|other| order(other) > own).unwrap_or(groups.len()), group);
    }
    groups
}
