//! The object in which a cluster keeps its shape and its clock's lead. It is stored as any other, and never served.

use std::sync::Arc;

use coracle_object::time::{SignedDuration, Timestamp};
use coracle_object::{GroupResource, Key, Value, value};
use coracle_store::{CommitError, Entry, Object, Proposal, Snapshot, Store};

use super::{KUBERNETES_VERSION, Shape};
use crate::Error;

static SHAPES: GroupResource = GroupResource::of("internal.coracle", "shapes");
const NAME: &str = "cluster";
const FORMAT: i64 = 1;

/// A store, or a snapshot that is to become one.
pub(crate) trait Objects {
    fn all(&self, resource: &GroupResource) -> Vec<Arc<Object>>;
}

impl Objects for Store {
    fn all(&self, resource: &GroupResource) -> Vec<Arc<Object>> {
        self.collection(resource).all("")
    }
}

impl Objects for Snapshot {
    fn all(&self, resource: &GroupResource) -> Vec<Arc<Object>> {
        self.entries.iter().filter(|entry| entry.resource == *resource).map(|entry| entry.object.clone()).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Record {
    pub shape: Shape,
    /// How far the cluster's time is ahead of the real time.
    pub clock_offset: SignedDuration,
}

impl Record {
    fn of(object: &Object) -> Record {
        let clock_offset = SignedDuration::from_nanos(object.value["clockOffsetNanos"].int());
        Record { shape: Shape(object.value["options"].map().clone()), clock_offset }
    }

    fn to_value(&self) -> Value {
        value!({
            "metadata": { "name": NAME, "uid": "coracle-shape" },
            "version": FORMAT,
            "options": &self.shape.0,
            "clockOffsetNanos": i64::try_from(self.clock_offset.as_nanos()).unwrap_or(i64::MAX),
        })
    }

    /// The snapshot with this in place of its own record, so that a restore stores both or neither.
    pub fn put_into(&self, snapshot: &Snapshot) -> Snapshot {
        if snapshot.all(&SHAPES).pop().is_some_and(|own| Record::of(&own) == *self) {
            return snapshot.clone();
        }
        let object = Object::at_revision(self.to_value(), snapshot.revision);
        let own = Entry { resource: SHAPES.clone(), key: Key::new("", NAME), object };
        let others = snapshot.entries.iter().filter(|entry| entry.resource != SHAPES).cloned();
        Snapshot { revision: snapshot.revision, entries: others.chain([own]).collect() }
    }
}

pub(crate) fn read(objects: &impl Objects) -> Result<Option<Record>, Error> {
    let Some(object) = objects.all(&SHAPES).pop() else { return Ok(None) };
    match object.value["version"].int() {
        FORMAT => Ok(Some(Record::of(&object))),
        other => Err(Error::start(format!(
            "the cluster's shape has format {other}, and this release reads only format {FORMAT}; \
             run the newer release of Coracle that wrote it"
        ))),
    }
}

/// Writes nothing if nothing changes, and tries again if another server has written meanwhile.
pub(crate) async fn edit(store: &Store, change: impl Fn(&mut Record)) -> Result<(), CommitError> {
    loop {
        let (collection, key) = (store.collection(&SHAPES), Key::new("", NAME));
        let stored = collection.get(&key);
        let old = stored.as_deref().map(Record::of);
        let mut new = old.clone().unwrap_or_default();
        change(&mut new);
        if old.as_ref() == Some(&new) {
            return Ok(());
        }
        let expected = stored.map(|object| object.revision);
        match store.commit(Proposal { collection, key, expected, value: Some(new.to_value()) }).await {
            Err(CommitError::Stale) => {}
            outcome => return outcome.map(drop),
        }
    }
}

/// Stores the shape that a server starts with. Of a record that another has made meanwhile, it changes only the `given`.
pub(crate) async fn keep(store: &Store, whole: &Record, given: &Shape) -> Result<(), CommitError> {
    let change = |record: &mut Record| {
        if *record == Record::default() {
            record.clone_from(whole);
        }
        given.0.iter().for_each(|(option, value)| record.shape.set(option, value));
        if record.shape.get(KUBERNETES_VERSION).is_null() {
            record.shape.set(KUBERNETES_VERSION, whole.shape.get(KUBERNETES_VERSION));
        }
    };
    match edit(store, change).await {
        // A full etcd is emptied through a server, so one must be able to start on it.
        Err(error) if store.is_shared() => {
            tracing::warn!(%error, "the cluster's shape could not be stored");
            Ok(())
        }
        outcome => outcome,
    }
}

/// What a stored cluster's clock was ahead by when it last ran.
pub(crate) fn clock_offset(store: &Store, now: Timestamp) -> Result<SignedDuration, Error> {
    Ok(read(store)?.map_or_else(|| super::inferred::clock_offset(store, now), |record| record.clock_offset))
}
