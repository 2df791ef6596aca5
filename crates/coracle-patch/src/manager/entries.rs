//! The entries of managedFields: reading, ordering, capping and writing them.

use std::collections::{BTreeMap, HashMap};

use coracle_object::text::quote;
use coracle_object::{Map, Str, Value};

use crate::fields::set;
use crate::zip::relist;

const MOST_UPDATERS: usize = 10;
/// Who stands for the updaters beyond that number.
const BUCKET: &str = "ancient-changes";

#[derive(Clone)]
pub(super) struct Owner {
    pub(super) name: Str,
    pub(super) applies: bool,
    pub(super) api_version: Str,
    pub(super) subresource: Str,
}

impl Owner {
    /// An applier is the same owner in every version. An updater is one owner to a version.
    pub(super) fn identity(&self) -> (&str, bool, &str, &str) {
        (&self.name, !self.applies, if self.applies { "" } else { &self.api_version }, &self.subresource)
    }
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) owner: Owner,
    /// In UTC, so that times sort as text. May be null.
    pub(super) time: Value,
    pub(super) fields: Value,
    /// The stored entry, to be shared if nothing changes.
    stored: Value,
}

impl Entry {
    pub(super) fn new(owner: Owner, time: Value, fields: Value) -> Entry {
        Entry { owner, time, fields, stored: Value::Null }
    }

    fn read(stored: &Value) -> Entry {
        let owner = Owner {
            name: stored["manager"].to_str(),
            applies: stored["operation"] == "Apply",
            api_version: stored["apiVersion"].to_str(),
            subresource: stored["subresource"].to_str(),
        };
        let fields = Some(&stored["fieldsV1"]).filter(|fields| !fields.map().is_empty()).cloned().unwrap_or_default();
        Entry { owner, time: stored["time"].clone(), fields, stored: stored.clone() }
    }

    fn write(self) -> Value {
        let Entry { owner, time, fields, stored } = self;
        if stored["fieldsV1"].is_same(&fields) && stored["time"] == time && stored["apiVersion"] == *owner.api_version {
            return stored;
        }
        let entries = [
            ("apiVersion", owner.api_version.into()),
            ("fieldsType", "FieldsV1".into()),
            ("fieldsV1", fields),
            ("manager", owner.name.into()),
            ("operation", if owner.applies { "Apply" } else { "Update" }.into()),
            ("subresource", owner.subresource.into()),
            ("time", time),
        ];
        let mut present = Vec::with_capacity(entries.len());
        present
            .extend(entries.into_iter().filter(|(_, value)| !value.is_zero()).map(|(key, value)| (key.into(), value)));
        Value::Map(Map::from_sorted(present))
    }
}

/// Entries that this module wrote.
pub(super) fn read_stored(list: &Value) -> Vec<Entry> {
    let mut entries = Vec::with_capacity(list.items().len() + 1);
    entries.extend(list.items().iter().map(Entry::read));
    // A write to `/scale` can leave an updater a second entry, without a time.
    if entries.iter().any(|entry| entry.time.is_null()) {
        keep_last_of_each_owner(&mut entries);
    }
    entries
}

/// Entries that a client or a webhook wrote.
pub(super) fn parse(list: &Value) -> Result<Vec<Entry>, String> {
    let mut entries = Vec::new();
    for (index, item) in list.items().iter().enumerate() {
        if !matches!(item["operation"].str(), "Apply" | "Update") {
            return Err("operation must be `Apply` or `Update`".to_owned());
        }
        if item["apiVersion"].str().is_empty() {
            return Err("apiVersion must not be empty".to_owned());
        }
        match item["fieldsType"].str() {
            "FieldsV1" => {}
            "" => return Err(format!("missing fieldsType in managed fields entry {index}")),
            other => return Err(format!("invalid fieldsType {} in managed fields entry {index}", quote(other))),
        }
        let fields = set::parse(&item["fieldsV1"]).map_err(|problem| format!("error decoding set: {problem}"))?;
        entries.push(Entry { fields, ..Entry::read(item) });
    }
    keep_last_of_each_owner(&mut entries);
    Ok(entries)
}

fn keep_last_of_each_owner(entries: &mut Vec<Entry>) {
    entries.reverse();
    entries.sort_by(|a, b| a.owner.identity().cmp(&b.owner.identity()));
    entries.dedup_by(|a, b| a.owner.identity() == b.owner.identity());
}

/// Appliers first, then oldest first. Null if nobody owns anything, and `before` itself if nothing changed.
pub(super) fn write(before: &Value, mut entries: Vec<Entry>) -> Value {
    fn rank(Entry { owner, time, .. }: &Entry) -> (bool, &str, &str, &str, &str) {
        (!owner.applies, time.str(), &owner.name, &owner.api_version, &owner.subresource)
    }
    entries.retain(|entry| entry.fields.is_set());
    entries.sort_by(|a, b| rank(a).cmp(&rank(b)));
    let mut written = Vec::with_capacity(entries.len());
    written.extend(entries.into_iter().map(Entry::write));
    if written.is_empty() { Value::Null } else { relist(before, written) }
}

pub(super) fn take(entries: &mut Vec<Entry>, owner: &Owner) -> Option<Entry> {
    let index = entries.iter().position(|entry| entry.owner.identity() == owner.identity())?;
    Some(entries.swap_remove(index))
}

/// Folds the oldest updaters into one entry to a version, until few enough are left.
pub(super) fn cap_updaters(entries: &mut Vec<Entry>) {
    let mut excess = entries.iter().filter(|entry| !entry.owner.applies).count().saturating_sub(MOST_UPDATERS);
    if excess == 0 {
        return;
    }
    entries.sort_by(|a, b| (a.time.str(), a.owner.identity()).cmp(&(b.time.str(), b.owner.identity())));
    let mut oldest: BTreeMap<Str, Vec<Entry>> = BTreeMap::new();
    for entry in std::mem::take(entries) {
        if entry.owner.applies || excess == 0 {
            entries.push(entry);
            continue;
        }
        let group = oldest.entry(entry.owner.api_version.clone()).or_default();
        excess -= usize::from(!group.is_empty());
        group.push(entry);
    }
    let is_bucket = |owner: &Owner| !owner.applies && owner.name == BUCKET && owner.subresource.is_empty();
    let recent = entries.extract_if(.., |entry| is_bucket(&entry.owner));
    let mut buckets: HashMap<Str, Entry> = recent.map(|entry| (entry.owner.api_version.clone(), entry)).collect();
    for (api_version, group) in oldest {
        let [_, .., newest] = group.as_slice() else {
            entries.extend(group);
            continue;
        };
        let sets: Vec<_> = group.iter().chain(buckets.get(&api_version)).map(|entry| &entry.fields).collect();
        let owner =
            Owner { name: BUCKET.into(), applies: false, api_version: api_version.clone(), subresource: Str::new() };
        let bucket = Entry::new(owner, newest.time.clone(), set::union_all(&sets));
        buckets.insert(api_version, bucket);
    }
    entries.extend(buckets.into_values());
}
