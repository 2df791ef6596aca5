//! What a copy of another cluster knows of its original: above all, what it merely lacks, and must not take for gone.

use std::collections::BTreeSet;

use crate::time::Timestamp;
use crate::{GroupResource, Key, Str, Value, value};

/// A collection that is not served. Its one object makes a cluster a copy.
pub static ORIGINALS: GroupResource = GroupResource::of("internal.coracle", "originals");
const FORMAT: i64 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Original {
    /// No copied object has a later revision, or was created later.
    pub revision: u64,
    pub copied_at: Timestamp,
    /// The resources that were copied whole, each with a namespace, which is empty for all.
    pub listed: BTreeSet<(GroupResource, Str)>,
    /// Objects that are missing from those, and that something shows to exist.
    pub lacking: BTreeSet<(GroupResource, Key)>,
    /// The UIDs of owners and claims that were not copied.
    pub lacking_uids: BTreeSet<Str>,
    /// What was left out, in sentences.
    pub left_out: Vec<String>,
}

impl Original {
    /// Whether the copy was given a resource's objects in this namespace.
    pub fn covers(&self, resource: &GroupResource, namespace: &str) -> bool {
        ["", namespace].iter().any(|&scope| self.listed.contains(&(resource.clone(), scope.into())))
    }

    /// Whether an object that the copy does not have may exist in the original.
    pub fn lacks(&self, resource: &GroupResource, namespace: &str, name: &str) -> bool {
        !self.covers(resource, namespace) || self.lacking.contains(&(resource.clone(), Key::new(namespace, name)))
    }

    /// Whether an object comes from the original, and has not been written since.
    pub fn is_as_copied(&self, object: &Value, revision: u64) -> bool {
        revision <= self.revision && object.meta().created() <= self.copied_at
    }

    pub fn to_value(&self) -> Value {
        let pair = |resource: &GroupResource, name: &str| value!([resource.to_string(), name]);
        value!({
            "metadata": { "name": "original", "uid": "coracle-original" },
            "version": FORMAT,
            "revision": self.revision.to_string(),
            "copiedAt": self.copied_at,
            "listed": self.listed.iter().map(|(resource, namespace)| pair(resource, namespace)).collect::<Value>(),
            "lacking": self.lacking.iter().map(|(resource, key)| pair(resource, key.as_str())).collect::<Value>(),
            "lackingUIDs": self.lacking_uids.iter().collect::<Value>(),
            "leftOut": self.left_out.clone(),
        })
    }

    pub fn from_value(record: &Value) -> Result<Original, String> {
        let format = record["version"].int();
        if format != FORMAT {
            return Err(format!(
                "the record of the copied cluster has format {format}, and this release reads only format {FORMAT}; \
                 run the newer release of Coracle that wrote it"
            ));
        }
        let pairs = |key: &str| record[key].items().iter().map(|pair| (GroupResource::parse(pair[0].str()), &pair[1]));
        Ok(Original {
            revision: record["revision"].str().parse().unwrap_or_default(),
            copied_at: record["copiedAt"].time().unwrap_or_default(),
            listed: pairs("listed").map(|(resource, namespace)| (resource, namespace.to_str())).collect(),
            lacking: pairs("lacking").map(|(resource, key)| (resource, Key::parse(key.str()))).collect(),
            lacking_uids: record["lackingUIDs"].strings().map(Str::from).collect(),
            left_out: record["leftOut"].strings().map(str::to_owned).collect(),
        })
    }
}
