//! What a collection needs when other processes write to its backend too.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use coracle_object::Key;

use super::Collection;
use crate::history::Ring;
use crate::{Change, Object};

impl Collection {
    pub(crate) fn change_at(&self, revision: u64) -> Option<Change> {
        let state = self.state.read();
        state.ring.after(revision - 1).ok()?.next().filter(|change| change.revision == revision).cloned()
    }

    /// Swaps in the objects as of `revision`, forgets the history before it, and returns what differs.
    pub(crate) fn replace(&self, objects: BTreeMap<Key, Arc<Object>>, revision: u64) -> Vec<Change> {
        let mut state = self.state.write();
        let mut gone = std::mem::replace(&mut state.objects, objects);
        let change =
            |key, revision, new, previous| Change { resource: self.resource.clone(), key, revision, new, previous };
        let mut differences = Vec::new();
        for (key, new) in &state.objects {
            let previous = gone.remove(key);
            if previous.as_ref().is_none_or(|previous| previous.revision != new.revision) {
                differences.push(change(key.clone(), new.revision, Some(new.clone()), previous));
            }
        }
        differences.extend(gone.into_iter().map(|(key, previous)| change(key, revision, None, Some(previous))));
        state.ring = Ring::starting_after(revision);
        // Even where nothing differs, an object may have come and gone.
        state.watchers.wake_all(self.store_revision.load(Ordering::Acquire));
        differences
    }

    pub(crate) fn announce(&self, revision: u64) {
        self.last_change.store(revision, Ordering::Release);
    }
}
