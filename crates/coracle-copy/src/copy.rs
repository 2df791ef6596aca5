//! From a dump to the objects and the shape of a cluster.
//!
//! Start at [`Dump::to_copy`], which calls each step in turn: `objects`, `redacted`, `lacking`, `stand_ins`, `ranges`.

mod lacking;
mod objects;
mod ranges;
mod redacted;
mod stand_ins;

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::resources::{NODES, SECRETS};
use coracle_object::time::Timestamp;
use coracle_object::well_known::{COPIED_NODE, SIMULATED_PREFIX};
use coracle_object::{Entropy, GroupResource, Key, ORIGINALS, Original, Value};
use coracle_release::{Release, Version};
use coracle_store::{Entry, Object, Snapshot};
use rustc_hash::FxHashSet;

use crate::Dump;

/// A larger resourceVersion leaves no room to grow, and is not from etcd.
const HIGHEST_REVISION: u64 = 1 << 50;

/// What a cluster starts from. The lists and ranges are as their flags spell them.
pub struct Copy {
    pub objects: Snapshot,
    pub version: Version,
    pub feature_gates: BTreeSet<String>,
    pub runtime_config: BTreeSet<String>,
    pub service_range: Option<String>,
    pub node_ports: Option<String>,
}

/// A copy while it is made.
struct Draft {
    release: Release,
    objects: BTreeMap<GroupResource, BTreeMap<Key, Value>>,
    original: Original,
    feature_gates: BTreeSet<String>,
    runtime_config: BTreeSet<String>,
    entropy: Entropy,
    now: Timestamp,
}

impl Dump {
    pub fn to_copy(&self, now: Timestamp) -> Copy {
        let mut draft = Draft {
            release: Release::of(self.release()),
            objects: BTreeMap::new(),
            original: Original { left_out: self.left_out.clone(), ..Original::default() },
            feature_gates: BTreeSet::new(),
            runtime_config: BTreeSet::new(),
            entropy: Entropy::from_seed(now.as_nanosecond() as u64),
            now,
        };
        draft.take_objects(self);
        draft.make_up_redacted_addresses();
        draft.note_what_is_lacking(self);
        draft.add_stand_ins(self.origin.is_listed);
        draft.detach_from_original();
        Copy {
            version: draft.release.version(),
            service_range: draft.service_range(),
            node_ports: draft.node_ports(),
            feature_gates: std::mem::take(&mut draft.feature_gates),
            runtime_config: std::mem::take(&mut draft.runtime_config),
            objects: draft.into_snapshot(),
        }
    }
}

impl Draft {
    fn all(&self, resource: &GroupResource) -> impl Iterator<Item = &Value> + Clone + use<'_> {
        self.objects.get(resource).into_iter().flat_map(BTreeMap::values)
    }

    fn all_mut(&mut self, resource: &GroupResource) -> impl Iterator<Item = &mut Value> + use<'_> {
        self.objects.get_mut(resource).into_iter().flat_map(BTreeMap::values_mut)
    }

    fn everything(&self) -> impl Iterator<Item = &Value> + Clone {
        self.objects.values().flat_map(BTreeMap::values)
    }

    fn get(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<&Value> {
        self.objects.get(resource)?.get(&Key::new(namespace, name))
    }

    /// Makes the Nodes simulated, and the original's credentials void.
    fn detach_from_original(&mut self) {
        for node in self.all_mut(&NODES) {
            // With the original's ID, an operator could find the real machine.
            node.set_at("spec.providerID", format!("{SIMULATED_PREFIX}{}", node.meta().name()));
            node["metadata"]["annotations"].set(COPIED_NODE, "true");
        }
        // Other tokens are signed with a key that the copy does not have.
        let bootstrap_tokens = self.all_mut(&SECRETS).filter(|it| it["type"] == "bootstrap.kubernetes.io/token");
        bootstrap_tokens.for_each(|secret| secret.edit("data", |data| data.edit("token-secret", |it| *it = "".into())));
    }

    /// An object keeps its resourceVersion, unless another has it too.
    fn into_snapshot(mut self) -> Snapshot {
        let own = |object: &Value| {
            object.meta().resource_version().parse().ok().filter(|it| (1..HIGHEST_REVISION).contains(it))
        };
        let mut last = self.everything().filter_map(own).max().unwrap_or(1);
        let latest = self.everything().map(|object| object.meta().created()).max();
        self.original.copied_at = latest.unwrap_or_default().max(self.now);
        let (mut taken, mut entries) = (FxHashSet::default(), Vec::new());
        for (resource, objects) in self.objects {
            for (key, object) in objects {
                let revision = own(&object).filter(|revision| taken.insert(*revision)).unwrap_or_else(|| {
                    last += 1;
                    last
                });
                entries.push(Entry { resource: resource.clone(), key, object: Object::at_revision(object, revision) });
            }
        }
        self.original.revision = last + 1;
        let record = Object::at_revision(self.original.to_value(), self.original.revision);
        entries.push(Entry { resource: ORIGINALS.clone(), key: record.meta().key(), object: record });
        Snapshot { revision: self.original.revision, entries: entries.into() }
    }
}

/// `a, b, c and 4 more`.
fn some_of(names: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 3;
    let names: BTreeSet<_> = names.into_iter().collect();
    let shown = Vec::from_iter(names.iter().take(SHOWN).map(|name| crate::read::printable(name))).join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

fn title(object: &Value) -> String {
    format!("{} {}", object["kind"].str(), object.meta().key())
}
