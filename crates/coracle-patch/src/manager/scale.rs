//! Ownership of an object's replicas while it is written as a Scale.
//!
//! A write to `/scale` calls [`owners_to_scale`], tracks or applies on the Scale as on any object, and then calls
//! [`owners_from_scale`].

use std::collections::BTreeSet;

use coracle_object::{Str, Value};

use super::entries::{self, Entry, Owner};
use super::{managed_fields, set_managed_fields};
use crate::fields::set;

/// The dotted path of the replicas in a version of the parent: empty if that version cannot be scaled, and `None` if
/// there is no such version.
pub type ReplicasPath<'a> = &'a dyn Fn(&str) -> Option<Str>;

const IN_SCALE: &str = "spec.replicas";

/// The set of the replicas alone, if this entry owns them.
fn owned_replicas(entry: &Entry, path: Option<Str>) -> Option<Value> {
    let path = path.filter(|path| !path.is_empty())?;
    Some(set::intersection(&entry.fields, &set::of_path(&path))).filter(Value::is_set)
}

/// Who an owner is, in whichever version.
fn who(owner: &Owner) -> (Str, bool, Str) {
    (owner.name.clone(), owner.applies, owner.subresource.clone())
}

/// Gives `scale` an entry for each owner of the parent's replicas.
pub fn owners_to_scale(parent: &Value, scale: &mut Value, replicas: ReplicasPath) {
    let mut owners = entries::read_stored(managed_fields(parent));
    owners.retain(|entry| owned_replicas(entry, replicas(&entry.owner.api_version)).is_some());
    for entry in &mut owners {
        entry.owner.api_version = scale["apiVersion"].to_str();
        entry.fields = set::of_path(IN_SCALE);
    }
    set_managed_fields(scale, entries::write(Value::null(), owners));
}

/// Makes the owners of the Scale's replicas the owners of the parent's. New ones are recorded in `api_version`.
pub fn owners_from_scale(scale: &Value, parent: &mut Value, api_version: &str, replicas: ReplicasPath) {
    let mut owners = entries::read_stored(managed_fields(scale));
    // An applier that still owns any part of the Scale keeps the parent's replicas. An updater is another owner in the
    // Scale's version, so its replicas move to a second entry.
    let appliers = owners.iter().filter(|entry| entry.owner.applies);
    let remaining: BTreeSet<_> = appliers.map(|entry| who(&entry.owner)).collect();
    owners.retain(|entry| owned_replicas(entry, Some(IN_SCALE.into())).is_some());
    let (mut entries, mut placed) = (entries::read_stored(managed_fields(parent)), BTreeSet::new());
    entries.retain(|entry| replicas(&entry.owner.api_version).is_some());
    for entry in &mut entries {
        let Some(owned) = owned_replicas(entry, replicas(&entry.owner.api_version)) else { continue };
        match remaining.get(&who(&entry.owner)) {
            Some(owner) => drop(placed.insert(owner.clone())),
            None => entry.fields = set::difference(&entry.fields, &owned),
        }
    }
    if let Some(path) = replicas(api_version) {
        // Upstream records no time for these.
        let record = |owner: &Owner| Owner { api_version: api_version.into(), ..owner.clone() };
        let new = owners.iter().map(|entry| &entry.owner).filter(|owner| !placed.contains(&who(owner)));
        entries.extend(new.map(|owner| Entry::new(record(owner), Value::Null, set::of_path(&path))));
    }
    let written = entries::write(managed_fields(parent), entries);
    set_managed_fields(parent, written);
}
