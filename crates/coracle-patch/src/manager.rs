//! Who owns which fields: `metadata.managedFields`, kept on every write and obeyed by apply.
//!
//! Start at `Manager` below. `track` records an update's fields, `apply` merges an apply, and `conflicts` reports those
//! that another manager owns.

mod apply;
mod conflicts;
mod entries;
mod last_applied;
mod prune;
mod scale;
mod takings;
mod track;
mod validate;

use std::collections::HashMap;
use std::sync::LazyLock;

use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, Value, value};
use coracle_schema::Shape;

use self::entries::{Entry, Owner};
pub use self::scale::{ReplicasPath, owners_from_scale, owners_to_scale};
pub use self::takings::fields_taken;
pub use self::track::keep_times_if_unchanged;
pub use self::validate::{check_managed_fields, validate_field_manager, validate_managed_fields};
use crate::fields::check::{Repeats, check};
use crate::fields::compare::{Comparison, compare};
use crate::fields::reshape::with_atomics_whole;
use crate::fields::set;

/// The versions in which a resource is served. Each entry of managedFields is read in the one that wrote it.
pub trait Versions {
    /// `None` if there is no such version.
    fn shape(&self, api_version: &str) -> Option<Shape>;

    /// `None` for a version whose entries are to be dropped. Never asked for the version that the object is in.
    fn convert(&self, object: &Value, api_version: &str) -> Result<Option<Value>, Status>;

    /// Dotted paths, such as `status`, that this resource or subresource resets, so that nobody owns them through it.
    fn ignored(&self, api_version: &str) -> &[&'static str];
}

/// The author of one write. The objects that it is given are in `api_version`.
#[derive(Clone, Copy)]
pub struct Manager<'a> {
    pub name: &'a str,
    pub subresource: &'a str,
    pub api_version: &'a str,
    pub now: Timestamp,
    pub versions: &'a dyn Versions,
}

/// What a write changed, in each version that somebody owns fields in.
struct Changes<'a> {
    own_version: &'a str,
    own: Comparison,
    others: HashMap<Str, Option<Comparison>>,
}

impl Changes<'_> {
    fn in_version(&self, api_version: &Str) -> Option<&Comparison> {
        if api_version == self.own_version { Some(&self.own) } else { self.others.get(api_version)?.as_ref() }
    }

    /// Takes what was written or removed from its former owners.
    fn disown(&self, entries: &mut Vec<Entry>) {
        entries.retain_mut(|entry| {
            let Some(Comparison { written, removed }) = self.in_version(&entry.owner.api_version) else { return false };
            entry.fields = set::difference(&set::difference(&entry.fields, written), removed);
            entry.fields.is_set()
        });
    }
}

impl<'a> Manager<'a> {
    fn owner(&self, applies: bool) -> Owner {
        Owner {
            name: self.name.into(),
            applies,
            api_version: self.api_version.into(),
            subresource: self.subresource.into(),
        }
    }

    fn shape(&self) -> Result<Shape, Status> {
        let unknown = || Status::unexplained(format!("no corresponding type for {}", self.api_version));
        self.versions.shape(self.api_version).ok_or_else(unknown)
    }

    /// The object and its shape in another version, by way of the request's.
    /// Nothing prunes a custom resource on this way, so it may not fit where it arrives.
    fn convert(&self, object: &Value, from: &str, to: &str) -> Result<Option<(Shape, Value)>, Status> {
        let (mut converted, mut version) = (object.clone(), from);
        for next in [self.api_version, to].into_iter().filter(|_| from != to) {
            if next != version {
                let Some(found) = self.versions.convert(&converted, next)? else { return Ok(None) };
                (converted, version) = (found, next);
            }
        }
        let Some(shape) = self.versions.shape(to) else { return Ok(None) };
        if from != to {
            check_custom(&shape, &converted).map_err(Status::unexplained)?;
        }
        Ok(Some((shape, converted)))
    }

    /// The part of `fields` that can be owned through this resource or subresource.
    fn ownable(&self, fields: Value, api_version: &str) -> Value {
        let ignored = self.versions.ignored(api_version);
        ignored.iter().fold(fields, |fields, path| set::without_subtree(&fields, path))
    }

    fn changes(&self, shape: &Shape, [old, new]: [&Value; 2], entries: &[Entry]) -> Result<Changes<'a>, Status> {
        let compare_in = |version: &str, shape: &Shape, old: &Value, new: &Value| {
            // A check is slower, and says where.
            let located = |problem| check(shape, new, Repeats::Allowed).err().unwrap_or(problem);
            let found = compare(shape, old, new).map_err(located).map_err(Status::unexplained)?;
            let (written, removed) = (self.ownable(found.written, version), self.ownable(found.removed, version));
            Ok::<_, Status>(Comparison { written, removed })
        };
        let own = compare_in(self.api_version, shape, old, new)?;
        let mut others = HashMap::new();
        for version in entries.iter().map(|entry| &entry.owner.api_version) {
            if version == self.api_version || others.contains_key(version) {
                continue;
            }
            let old = self.convert(old, self.api_version, version).map_err(failed("to convert old object"))?;
            let new = self.convert(new, self.api_version, version).map_err(failed("to convert new object"))?;
            let found = old.zip(new).map(|((shape, old), (_, new))| compare_in(version, &shape, &old, &new));
            others.insert(version.clone(), found.transpose()?);
        }
        Ok(Changes { own_version: self.api_version, own, others })
    }

    /// Brings entries up to date with schemas that have changed since they were written.
    /// Fails if the live object cannot be read in the version of each.
    fn follow_schemas(&self, live: &Value, entries: &mut Vec<Entry>) -> Result<(), Status> {
        let mut shapes: HashMap<Str, Option<Shape>> = HashMap::new();
        for version in entries.iter().map(|entry| &entry.owner.api_version) {
            if !shapes.contains_key(version) {
                let converted = self.convert(live, self.api_version, version)?;
                shapes.insert(version.clone(), converted.map(|(shape, _)| shape));
            }
        }
        entries.retain_mut(|entry| {
            let Some(shape) = &shapes[&entry.owner.api_version] else { return false };
            entry.fields = with_atomics_whole(shape, &entry.fields);
            true
        });
        Ok(())
    }
}

/// Names the stage at which field management gave up, as upstream's message does.
fn failed(stage: &str) -> impl Fn(Status) -> Status + '_ {
    move |why| Status::unexplained(format!("failed {stage}: {why}"))
}

/// A built-in object has been decoded by its shape, and always fits it.
fn check_custom(shape: &Shape, object: &Value) -> Result<(), String> {
    if is_built_in(shape) { Ok(()) } else { check(shape, object, Repeats::Allowed) }
}

/// Drops what names an object or is the server's to write.
fn without_identity(fields: &Value) -> Value {
    static IDENTITY: LazyLock<Value> = LazyLock::new(|| {
        value!({ "f:apiVersion": {}, "f:kind": {}, "f:metadata": {
            ".": {}, "f:name": {}, "f:namespace": {}, "f:creationTimestamp": {}, "f:selfLink": {}, "f:uid": {},
            "f:clusterName": {}, "f:generation": {}, "f:managedFields": {}, "f:resourceVersion": {},
        }})
    });
    set::difference(fields, &IDENTITY)
}

/// Only a CRD's schema can change under a stored object.
fn is_built_in(shape: &Shape) -> bool {
    shape.as_struct().is_some_and(|fields| !fields.name.is_empty())
}

fn managed_fields(object: &Value) -> &Value {
    &object["metadata"]["managedFields"]
}

fn set_managed_fields(object: &mut Value, entries: Value) {
    object.set_at("metadata.managedFields", entries);
}
