//! What discovery says of a resource.

use coracle_object::Str;
use coracle_release::{Release, Version};

/// One resource in one version.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceInfo {
    pub group: Str,
    pub version: Str,
    pub plural: Str,
    pub singular: Str,
    pub kind: Str,
    pub list_kind: Str,
    pub namespaced: bool,
    pub verbs: Vec<Str>,
    pub short_names: Vec<Str>,
    pub categories: Vec<Str>,
    pub storage_version_hash: Str,
    pub subresources: Vec<SubresourceInfo>,
    /// Removed from Kubernetes, and served only on request.
    pub legacy: bool,
    /// An alpha or beta version, which is served only if `--runtime-config` switches it on.
    pub is_off_by_default: bool,
    pub availability: Availability,
}

impl ResourceInfo {
    pub fn is_in(&self, version: Version) -> bool {
        version.is_within(self.availability.since, self.availability.until)
    }

    /// A built-in resource's row has the hashes of all releases.
    pub fn hash_in(&self, version: Version) -> &str {
        let current = self.storage_version_hash.rsplit(',').find_map(|entry| match entry.split_once(':') {
            Some((since, hash)) => version.is_within(Some(since), None).then_some(hash),
            None => Some(entry),
        });
        current.unwrap_or_default()
    }
}

/// The releases that have a built-in resource, and the feature gate that it needs there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Availability {
    pub since: Option<&'static str>,
    pub until: Option<&'static str>,
    pub gate: Option<&'static str>,
}

impl Availability {
    pub fn holds_in(&self, release: &Release) -> bool {
        release.version().is_within(self.since, self.until) && self.gate.is_none_or(|gate| release.has_named(gate))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SubresourceInfo {
    pub name: Str,
    /// The group, version and kind of its body, which may differ from the parent's.
    pub group: Str,
    pub version: Str,
    pub kind: Str,
    pub verbs: Vec<Str>,
    pub availability: Availability,
}
