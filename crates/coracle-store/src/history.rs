//! Recent changes: a ring for each resource, and one cap on the memory that all the rings keep alive.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use coracle_object::Value;
use tokio::time::Instant;

use crate::watch::Awaited;
use crate::{Change, Collection, Expired, Object};

/// What history may take in all, apart from changes that a watcher is about to read.
const MOST_BYTES: usize = 64 << 20;
/// With those too, and on top of what deletions have freed.
const MOST_AWAITED_BYTES: usize = 128 << 20;
/// The rings are measured after this much has been added, and at the first write of each second.
const BYTES_BETWEEN_TRIMS: usize = 256 << 10;
const TIME_BETWEEN_TRIMS: Duration = Duration::from_secs(1);
/// As upstream's does, history lasts five minutes, and a resource that seldom changes keeps its last hundred changes.
const RING_TIME: Duration = Duration::from_secs(300);
const LEAST_CHANGES: usize = 100;

struct Remembered {
    change: Change,
    bytes: usize,
    time: Instant,
}

pub(crate) struct Ring {
    changes: VecDeque<Remembered>,
    bytes: usize,
    /// Every change after this revision is in the ring.
    floor: u64,
}

impl Ring {
    pub fn starting_after(floor: u64) -> Ring {
        Ring { changes: VecDeque::new(), bytes: 0, floor }
    }

    pub fn after(&self, revision: u64) -> Result<impl DoubleEndedIterator<Item = &Change>, Expired> {
        if revision < self.floor {
            return Err(Expired { asked: revision, oldest: self.floor });
        }
        let first = self.changes.partition_point(|kept| kept.change.revision <= revision);
        Ok(self.changes.range(first..).map(|kept| &kept.change))
    }

    /// Returns what the change costs, which is only what it keeps from being freed.
    pub fn remember(&mut self, change: Change, now: Instant) -> usize {
        let new = change.new.as_ref().map_or(Value::null(), |new| &new.value);
        let bytes = 256 + change.previous.as_ref().map_or(0, |previous| previous.value.weight_beyond(new));
        while self.changes.len() >= LEAST_CHANGES && now - self.changes[0].time > RING_TIME {
            self.forget_oldest();
        }
        self.bytes += bytes;
        self.changes.push_back(Remembered { change, bytes, time: now });
        bytes
    }

    fn forget_oldest(&mut self) {
        if let Some(oldest) = self.changes.pop_front() {
            self.bytes -= oldest.bytes;
            self.floor = oldest.change.revision;
        }
    }

    /// Gets down to `usual` bytes, or as near as it can without what is awaited, and in any case to `most`.
    fn trim(&mut self, usual: usize, most: usize, awaited: &Awaited) {
        while let Some(oldest) = self.changes.front()
            && self.bytes > usual
            && (self.bytes > most || !awaited.includes(oldest.change.revision, oldest.time))
        {
            self.forget_oldest();
        }
    }
}

/// Holds the rings under the cap. The largest give way first, so a busy resource costs a quiet one nothing.
#[derive(Default)]
pub(crate) struct Cap {
    /// How far the objects now weigh less than they did at their most. Keeping that much takes no new memory, so a
    /// watcher can follow a deletion of any size.
    freed: usize,
    added_since_trim: usize,
    trimmed_at: Option<Instant>,
}

pub(crate) fn weight(object: Option<&Arc<Object>>) -> usize {
    object.map_or(0, |object| object.value.extent().weight)
}

impl Cap {
    /// Counts a change that a ring has remembered, and tells whether it is time to trim.
    pub fn count(&mut self, change: &Change, bytes: usize, now: Instant) -> bool {
        self.freed = (self.freed + weight(change.previous.as_ref())).saturating_sub(weight(change.new.as_ref()));
        self.added_since_trim += bytes;
        self.added_since_trim >= BYTES_BETWEEN_TRIMS || self.trimmed_at.is_none_or(|at| now - at >= TIME_BETWEEN_TRIMS)
    }

    pub fn trim<'a>(&mut self, collections: impl Iterator<Item = &'a Arc<Collection>>, now: Instant) {
        (self.added_since_trim, self.trimmed_at) = (0, Some(now));
        let mut rings: Vec<_> =
            collections.map(|collection| (collection.state.read().ring.bytes, collection)).collect();
        rings.sort_unstable_by_key(|(bytes, _)| *bytes);
        let sizes = || rings.iter().map(|(bytes, _)| *bytes);
        let usual = share(sizes(), MOST_BYTES);
        let most = share(sizes(), MOST_AWAITED_BYTES + self.freed);
        for (_, collection) in rings.iter().filter(|(bytes, _)| *bytes > usual) {
            let state = &mut *collection.state.write();
            let awaited = state.watchers.awaited(state.ring.floor, now);
            state.ring.trim(usual, most, &awaited);
        }
    }
}

/// The size to which the largest must be cut for all to fit in `room`. `sizes` ascend.
fn share(sizes: impl ExactSizeIterator<Item = usize>, mut room: usize) -> usize {
    let count = sizes.len();
    for (index, size) in sizes.enumerate() {
        let equal_part = room / (count - index);
        if size > equal_part {
            return equal_part;
        }
        room -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests;
