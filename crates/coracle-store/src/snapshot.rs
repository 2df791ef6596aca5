//! Every object as of one revision, which is what a backend is restored from.

use std::sync::Arc;

use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Key};

use crate::Object;
use crate::replica::Replica;

/// How far revisions leap in a restore when the clock is no guide.
const LEAP: u64 = 1_000_000_000;

#[derive(Clone, Debug)]
pub struct Entry {
    pub resource: GroupResource,
    pub key: Key,
    pub object: Arc<Object>,
}

/// Decrypted. Clones, and the stores that are restored from it, share its objects.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub revision: u64,
    /// Each resource's entries are together, in order of key.
    pub entries: Arc<[Entry]>,
}

impl Snapshot {
    pub fn empty() -> Snapshot {
        Snapshot { revision: Replica::EMPTY_REVISION, entries: Arc::default() }
    }

    /// The same objects at a revision beyond any that a client can have seen, so that every client lists again.
    ///
    /// The original went on after the snapshot, and so did each earlier restore of it. None of them wrote once
    /// in every microsecond, so the time in microseconds is ahead of them all.
    pub fn restored_at(&self, now: Timestamp) -> Snapshot {
        let by_clock = u64::try_from(now.as_microsecond()).ok().filter(|time| *time > self.revision);
        Snapshot { revision: by_clock.unwrap_or(self.revision + LEAP), entries: self.entries.clone() }
    }

    /// It has no history, so an earlier revision has expired.
    pub(crate) fn to_replica(&self) -> Replica {
        let replica = Replica::new(self.revision);
        for entries in self.entries.chunk_by(|one, next| one.resource == next.resource) {
            let objects = entries.iter().map(|entry| (entry.key.clone(), entry.object.clone()));
            replica.collection(&entries[0].resource).state.write().objects.extend(objects);
        }
        replica
    }
}
