//! What a replica needs when other processes write to its backend too.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;

use super::Replica;
use crate::{Entry, Snapshot};

impl Replica {
    /// Moves past revisions that changed no object.
    pub fn skip_to(&self, revision: u64) {
        let _no_writes = self.publisher();
        self.revision.fetch_max(revision, Ordering::Release);
    }

    /// Jumps to a later state, without the changes between. Every watcher expires. Subscribers are sent the
    /// differences, which add up to the new state but are not the history of it.
    pub fn reset(&self, snapshot: &Snapshot) {
        let (mut publisher, revision) = (self.publisher(), snapshot.revision);
        self.history_start.store(revision, Ordering::Release);
        let mut contents = FxHashMap::<_, BTreeMap<_, _>>::default();
        for Entry { resource, key, object } in snapshot.entries.iter() {
            contents.entry(resource).or_default().insert(key.clone(), object.clone());
        }
        contents.keys().for_each(|resource| drop(self.collection(resource)));
        let collections: Vec<_> = self.collections.read().values().cloned().collect();
        let mut differences = Vec::new();
        for collection in &collections {
            let objects = contents.remove(collection.resource()).unwrap_or_default();
            differences.extend(collection.replace(objects, revision));
        }
        // Only now, or something derived from two collections could be built from a new one and an old one, and kept.
        collections.iter().for_each(|collection| collection.announce(revision));
        self.revision.store(revision, Ordering::Release);
        differences.sort_by_key(|change| change.revision);
        differences.iter().for_each(|change| publisher.tell_subscribers(change));
    }
}
