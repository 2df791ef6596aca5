//! What discovery says of a resource.

use coracle_object::Str;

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
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SubresourceInfo {
    pub name: Str,
    /// The group, version and kind of its body, which may differ from the parent's.
    pub group: Str,
    pub version: Str,
    pub kind: Str,
    pub verbs: Vec<Str>,
}
