//! A cluster's objects as they came, and what is known of their origin.

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::text::to_base64;
use coracle_object::{Str, Value, secrets, split_api_version};
use coracle_release::Version;

/// An API group and a kind.
pub(crate) type GroupKind = (Str, Str);

#[derive(Clone, Debug, Default)]
pub struct Dump {
    pub origin: Origin,
    /// Of two with one name, the earlier counts.
    pub(crate) objects: Vec<Value>,
    /// The kinds that it holds whole, each with a namespace, which is empty for all.
    pub(crate) listed: BTreeSet<(GroupKind, Str)>,
    /// For kinds that may have no CRD in it.
    pub(crate) plurals: BTreeMap<GroupKind, Str>,
    /// What was left out, in sentences.
    pub left_out: Vec<String>,
    /// The UIDs of owners that were looked for after their dependents were listed, and not found.
    pub gone_owners: BTreeSet<Str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// Whether Coracle listed it. Then whatever an object names was listed after it, and is gone if it is missing.
    pub is_listed: bool,
    /// The API server's URL, if it is known.
    pub server: String,
    /// Such as `v1.31.2`, if it is known.
    pub version: String,
    /// The contexts of a kubeconfig that lead to it, with the chosen one first.
    pub contexts: Vec<Context>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    pub name: String,
    pub cluster: String,
    pub user: String,
    pub namespace: String,
}

pub(crate) fn group_kind(object: &Value) -> GroupKind {
    (split_api_version(object["apiVersion"].str()).0.into(), object["kind"].to_str())
}

pub(crate) fn is_a(object: &Value, group: &str, kind: &str) -> bool {
    object["kind"] == kind && split_api_version(object["apiVersion"].str()).0 == group
}

impl Dump {
    /// Adds all the objects of a kind in one namespace, or with an empty one in all.
    pub fn add_list(&mut self, (group, kind, plural): (&str, &str, &str), namespace: &str, objects: Vec<Value>) {
        self.listed.insert(((group.into(), kind.into()), namespace.into()));
        self.plurals.insert((group.into(), kind.into()), plural.into());
        self.objects.extend(objects);
    }

    pub fn add(&mut self, object: Value) {
        self.objects.push(object);
    }

    pub fn objects(&self) -> &[Value] {
        &self.objects
    }

    /// Leaves each Secret its keys, with values that are empty wherever its type allows that.
    pub fn forget_secret_values(&mut self) {
        let mut had_any = false;
        for secret in self.objects.iter_mut().filter(|object| is_a(object, "", "Secret")) {
            for key in secrets::repeating_annotations(secret) {
                secret["metadata"]["annotations"].remove(&key);
            }
            let blank = |key: &str| match key {
                ".dockerconfigjson" | ".dockercfg" | "ssh-privatekey" => to_base64("{}"),
                _ => String::new(),
            };
            secret.edit("data", |data| data.map_mut().iter_mut().for_each(|(key, value)| *value = blank(key).into()));
            had_any = true;
        }
        let note =
            "the values of Secrets, without which Helm finds no release; `coracle copy --with-secrets` keeps them";
        self.left_out.extend(had_any.then(|| note.to_owned()));
    }

    /// The original's minor version, by its own word or else by its newest kubelet's.
    pub(crate) fn minor_version(&self) -> Option<u32> {
        let minor = |version: &str| {
            let rest = version.trim_start_matches('v').strip_prefix("1.")?;
            rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
        };
        let nodes = self.objects.iter().filter(|object| is_a(object, "", "Node"));
        minor(&self.origin.version)
            .or_else(|| nodes.filter_map(|it| minor(it.at("status.nodeInfo.kubeletVersion").str())).max())
    }

    /// The release that is nearest to the original's.
    pub fn release(&self) -> Version {
        let nearest = |minor: u32| Version::all().min_by_key(|version| minor.abs_diff(version.minor().into()));
        self.minor_version().and_then(nearest).unwrap_or(Version::DEFAULT)
    }
}
