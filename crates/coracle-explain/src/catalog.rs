//! The kinds that a cluster serves, and kubectl's ways of naming them.

use std::sync::Arc;

use coracle_object::{GroupResource, Original, Str, Value, split_api_version, value};
use coracle_schema::built_in_resources;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashMap;

const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

/// Groups that serve another group's objects under a second name.
const ALIASES: [(&str, &[&str]); 2] =
    [("events.k8s.io", &[""]), ("extensions", &["apps", "networking.k8s.io", "policy"])];

/// One version of a resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub name: GroupResource,
    pub api_version: Str,
    pub kind: Str,
    pub singular: Str,
    pub short_names: Vec<Str>,
    pub namespaced: bool,
    pub verbs: Vec<Str>,
}

impl Resource {
    pub fn allows(&self, verb: &str) -> bool {
        self.verbs.iter().any(|own| own == verb)
    }

    /// Whether kube-apiserver itself serves it, in this version.
    pub fn is_built_in(&self) -> bool {
        let (group, version) = split_api_version(&self.api_version);
        let mut all = built_in_resources().iter();
        all.any(|it| it.group == group && it.version == version && it.plural == self.name.resource.as_str())
    }

    /// The path of an object, or with no name of a collection. An empty namespace is all of them.
    pub fn path(&self, namespace: &str, name: &str) -> String {
        let root = if self.name.group.is_empty() { "api" } else { "apis" };
        let mut path = format!("/{root}/{}", self.api_version);
        if self.namespaced && !namespace.is_empty() {
            path += &format!("/namespaces/{}", utf8_percent_encode(namespace, IN_SEGMENT));
        }
        path += &format!("/{}", self.name.resource);
        if !name.is_empty() {
            path += &format!("/{}", utf8_percent_encode(name, IN_SEGMENT));
        }
        path
    }

    fn is_in(&self, qualifier: &str) -> bool {
        let (group, version) = split_api_version(&self.api_version);
        qualifier == group || qualifier.split_once('.') == Some((version, group))
    }
}

/// Something that could not be looked at, so that an answer may be incomplete.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// A resource such as `secrets`, or an API such as `metrics.k8s.io/v1beta1`.
    pub what: String,
    pub problem: String,
}

impl Gap {
    pub fn to_value(&self) -> Value {
        value!({ "what": &self.what, "problem": &self.problem })
    }
}

/// What discovery found.
#[derive(Debug, Default)]
pub struct Catalog {
    /// Every version of every resource, in the server's order of preference.
    resources: Vec<Arc<Resource>>,
    preferred: FxHashMap<GroupResource, Arc<Resource>>,
    by_kind: FxHashMap<(Str, Str), Arc<Resource>>,
    /// The APIs whose discovery failed, by `apiVersion`.
    pub failed: Vec<Gap>,
    /// The server's minor version, if it told.
    pub minor: Option<u32>,
    pub is_coracle: bool,
    /// If the cluster is a copy of another.
    pub original: Option<Original>,
}

impl Catalog {
    pub fn new(resources: Vec<Resource>) -> Catalog {
        let mut catalog = Catalog { resources: resources.into_iter().map(Arc::new).collect(), ..Catalog::default() };
        for resource in &catalog.resources {
            catalog.preferred.entry(resource.name.clone()).or_insert_with(|| resource.clone());
            catalog.by_kind.insert((resource.api_version.clone(), resource.kind.clone()), resource.clone());
        }
        catalog
    }

    /// The one form in which a resource's objects are read: its preferred version, in its own group.
    pub fn get(&self, name: &GroupResource) -> Option<&Arc<Resource>> {
        let homes = ALIASES.iter().filter(|(alias, _)| name.group == *alias).flat_map(|(_, homes)| *homes);
        let mut at_home = homes.filter_map(|home| self.preferred.get(&GroupResource::new(*home, &name.resource)));
        at_home.next().or_else(|| self.preferred.get(name))
    }

    /// In how many versions a resource is served.
    pub(crate) fn versions(&self, name: &GroupResource) -> usize {
        self.resources.iter().filter(|resource| resource.name == *name).count()
    }

    /// The resource that an owner reference means. Like the collector, this insists on the version.
    pub fn of_kind(&self, api_version: &str, kind: &str) -> Option<&Arc<Resource>> {
        self.get(&self.by_kind.get(&(api_version.into(), kind.into()))?.name)
    }

    /// As [`Catalog::of_kind`], but another version of the same group will do.
    pub(crate) fn of_kind_in_any_version(&self, api_version: &str, kind: &str) -> Option<&Arc<Resource>> {
        let (group, _) = split_api_version(api_version);
        let in_another_version = || self.stored().find(|it| it.name.group == group && it.kind == kind);
        self.of_kind(api_version, kind).or_else(in_another_version)
    }

    /// Each resource that keeps objects, once.
    pub fn stored(&self) -> impl Iterator<Item = &Arc<Resource>> {
        let is_chosen =
            |resource: &&Arc<Resource>| self.get(&resource.name).is_some_and(|it| Arc::ptr_eq(it, resource));
        let keeps_objects = |it: &&Arc<Resource>| it.allows("list") && (it.allows("delete") || it.allows("watch"));
        self.resources.iter().filter(is_chosen).filter(keeps_objects)
    }

    /// Reads a plural, a singular, a kind or a short name, each perhaps with `.GROUP` or `.VERSION.GROUP`.
    pub fn resolve(&self, word: &str) -> Option<&Arc<Resource>> {
        let word = word.to_lowercase();
        let (name, qualifier) = word.split_once('.').map_or((word.as_str(), None), |(name, rest)| (name, Some(rest)));
        let find = |is_placed: &dyn Fn(&Resource) -> bool| {
            let mut placed = self.resources.iter().filter(|resource| is_placed(resource));
            let in_full = |it: &&Arc<Resource>| {
                it.name.resource == name || it.singular == name || it.kind.eq_ignore_ascii_case(name)
            };
            placed.clone().find(in_full).or_else(|| placed.find(|it| it.short_names.iter().any(|short| short == name)))
        };
        match qualifier {
            None => find(&|_| true),
            // kubectl also takes the start of a group, as in `storageclass.storage`.
            Some(qualifier) => {
                find(&|it| it.is_in(qualifier)).or_else(|| find(&|it| it.name.group.starts_with(qualifier)))
            }
        }
    }

    /// Since 1.33, nothing else in a namespace is deleted until its Pods are gone.
    pub(crate) fn empties_pods_first(&self) -> bool {
        self.minor.is_none_or(|minor| minor >= 33)
    }
}
