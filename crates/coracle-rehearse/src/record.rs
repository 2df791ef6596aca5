//! The objects before and after a rehearsal, and the writes between.

use coracle_api::Written;
use coracle_object::resources::*;
use coracle_object::well_known::is_namespace_default;
use coracle_object::{GroupResource, Key, Value};
use coracle_store::{Entry, Snapshot};
use rustc_hash::FxHashMap;

use crate::Action;

/// Deeper chains of owners are cycles.
const MOST_OWNERS: usize = 20;

/// Every object at one moment.
pub(crate) struct State<'a> {
    by_resource: FxHashMap<&'a GroupResource, &'a [Entry]>,
    by_uid: FxHashMap<&'a str, &'a Value>,
}

/// All the writes to one object, by their places in the record.
pub(crate) struct Life<'a> {
    pub resource: &'a GroupResource,
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
    /// Its last state, even if it has gone.
    pub last: &'a Value,
    pub writes: Vec<usize>,
}

pub(crate) struct Record<'a> {
    pub before: State<'a>,
    pub after: State<'a>,
    /// In the order of their commits.
    pub writes: &'a [Written],
    /// In the order of their first writes.
    pub lives: Vec<Life<'a>>,
    by_uid: FxHashMap<&'a str, usize>,
}

impl<'a> State<'a> {
    fn of(snapshot: &'a Snapshot) -> State<'a> {
        let resources = snapshot.entries.chunk_by(|one, next| one.resource == next.resource);
        State {
            by_resource: resources.map(|entries| (&entries[0].resource, entries)).collect(),
            by_uid: snapshot.entries.iter().map(|entry| (entry.object.meta().uid(), &entry.object.value)).collect(),
        }
    }

    fn entries(&self, resource: &GroupResource) -> &'a [Entry] {
        self.by_resource.get(resource).copied().unwrap_or_default()
    }

    pub fn all(&self, resource: &GroupResource) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.entries(resource).iter().map(|entry| &entry.object.value)
    }

    pub fn get(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<&'a Value> {
        let (entries, key) = (self.entries(resource), Key::new(namespace, name));
        Some(&entries[entries.binary_search_by(|entry| entry.key.cmp(&key)).ok()?].object.value)
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.by_uid.values().map(|object| object.meta().name())
    }

    /// The object, unless it is gone or going.
    pub fn staying(&self, uid: &str) -> Option<&'a Value> {
        self.by_uid.get(uid).copied().filter(|object| !object.meta().is_terminating())
    }
}

/// The object as a write leaves it, or as it was before it went.
pub(crate) fn subject(write: &Written) -> &Value {
    write.change.new.as_ref().or(write.change.previous.as_ref()).map_or(Value::null(), |object| &object.value)
}

/// The controllers and the programs' ServiceAccounts all have such names.
pub(crate) fn is_of_the_command(write: &Written) -> bool {
    !write.user.starts_with("system:")
}

pub(crate) fn action_of(write: &Written) -> Action {
    match (&write.change.previous, &write.change.new) {
        (None, _) => Action::Create,
        (Some(old), Some(new)) if old.meta().is_terminating() == new.meta().is_terminating() => Action::Change,
        _ => Action::Delete,
    }
}

impl<'a> Record<'a> {
    pub fn new(before: &'a Snapshot, writes: &'a [Written], after: &'a Snapshot) -> Record<'a> {
        let (mut lives, mut by_uid) = (Vec::<Life>::new(), FxHashMap::default());
        for (index, write) in writes.iter().enumerate() {
            let (last, resource) = (subject(write), &write.change.resource);
            let place = *by_uid.entry(last.meta().uid()).or_insert_with(|| {
                let before = write.change.previous.as_ref().map(|object| &object.value);
                lives.push(Life { resource, before, after: None, last, writes: Vec::new() });
                lives.len() - 1
            });
            let life = &mut lives[place];
            (life.last, life.after) = (last, write.change.new.as_ref().map(|object| &object.value));
            life.writes.push(index);
        }
        Record { before: State::of(before), after: State::of(after), writes, lives, by_uid }
    }

    pub fn lives_of(&self, resource: &'a GroupResource) -> impl Iterator<Item = &Life<'a>> {
        self.lives.iter().filter(move |life| life.resource == resource)
    }

    /// The latest state of an object that was there at any time.
    pub fn find(&self, uid: &str) -> Option<&'a Value> {
        self.by_uid.get(uid).map(|&place| self.lives[place].last).or_else(|| self.before.by_uid.get(uid).copied())
    }

    /// An object, its controller, and so on upwards.
    pub fn lineage(&self, object: &'a Value) -> impl Iterator<Item = &'a Value> {
        std::iter::successors(Some(object), |it| self.find(it.meta().controller()?.uid())).take(MOST_OWNERS)
    }

    /// The built-in workload at the top of a Pod's controllers, or the Pod itself.
    pub fn workload_of(&self, pod: &'a Value) -> &'a Value {
        let is_built_in =
            |it: &&Value| ["v1", "apps/v1", "batch/v1"].contains(&it["apiVersion"].str()) && it["kind"] != "Node";
        self.lineage(pod).take_while(is_built_in).last().unwrap_or(pod)
    }

    /// Whether an object only keeps the books of others, or is a CronJob's usual work.
    pub fn is_routine(&self, resource: &GroupResource, object: &'a Value, is_by_command: bool) -> bool {
        let is_scheduled = |it: &Value| it["kind"] == "CronJob" && self.after.staying(it.meta().uid()).is_some();
        is_bookkeeping(resource, object, is_by_command)
            || (!is_by_command && self.lineage(object).skip(1).any(is_scheduled))
    }
}

pub(crate) fn is_bookkeeping(resource: &GroupResource, object: &Value, is_by_command: bool) -> bool {
    let derived = [&ENDPOINTS, &ENDPOINT_SLICES, &CONTROLLER_REVISIONS, &LEASES, &IP_ADDRESSES, &API_SERVICES];
    let is_of_every_namespace = is_namespace_default(resource, object.meta().name());
    let is_derived = derived.contains(&resource) || resource.resource == "volumeattachments" || is_of_every_namespace;
    let is_helms_record = [&SECRETS, &CONFIG_MAPS].contains(&resource) && object.meta().label("owner") == Some("helm");
    *resource == EVENTS || resource.group == "internal.coracle" || is_helms_record || (is_derived && !is_by_command)
}
