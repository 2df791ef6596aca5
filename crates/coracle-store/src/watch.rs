//! Watchers: cursors on a collection's ring, which a writer wakes and never waits for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use coracle_object::Str;
use rustc_hash::FxHashMap;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::{Change, Collection, Expired};

const MOST_PER_BATCH: usize = 64;
/// Waking a watcher costs several times what one more event does. So when the same changes wake a crowd, each that
/// has just read rests in proportion to it, and changes that come close together are sent together.
const CROWD: usize = 100;
const REST_PER_WATCHER: Duration = Duration::from_micros(40);
const LONGEST_REST: Duration = Duration::from_millis(50);
const NOTHING: u64 = u64::MAX;

/// The changes that wake a watcher.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Interest {
    All,
    Namespace(Str),
    /// Objects whose `spec.nodeName` is or was this.
    Node(Str),
}

impl Interest {
    fn covers(&self, change: &Change) -> bool {
        match self {
            Interest::All => true,
            Interest::Namespace(name) => change.key.namespace() == name.as_str(),
            Interest::Node(_) => Interest::of(change).any(|interest| interest == *self),
        }
    }

    fn of(change: &Change) -> impl Iterator<Item = Interest> {
        let nodes = [&change.new, &change.previous].into_iter().flatten();
        let nodes = nodes.map(|object| Interest::Node(object.value["spec"]["nodeName"].to_str()));
        [Interest::All, Interest::Namespace(change.key.namespace().into())].into_iter().chain(nodes)
    }
}

struct Bell {
    /// The revision before the first change that the watcher cares for and has not read. A watcher with
    /// nothing to read therefore cannot fall off the ring, however busy the others are.
    unread_after: AtomicU64,
    notify: Notify,
}

impl Bell {
    fn ring(&self, unread_after: u64) {
        if self.unread_after.fetch_min(unread_after, Ordering::Relaxed) == NOTHING {
            self.notify.notify_one();
        }
    }
}

#[derive(Default)]
pub(crate) struct Watchers(FxHashMap<Interest, Vec<Arc<Bell>>>);

impl Watchers {
    pub fn wake(&self, change: &Change) {
        if self.0.is_empty() {
            return;
        }
        for bell in Interest::of(change).filter_map(|interest| self.0.get(&interest)).flatten() {
            bell.ring(change.revision - 1);
        }
    }

    /// Tells everyone that whatever follows `revision` may concern them.
    #[cfg(feature = "etcd")]
    pub fn wake_all(&self, revision: u64) {
        self.0.values().flatten().for_each(|bell| bell.ring(revision));
    }
}

/// Reads a collection's changes in order.
pub struct Cursor {
    collection: Arc<Collection>,
    interest: Interest,
    bell: Arc<Bell>,
    revision: u64,
    rests_until: Option<Instant>,
}

impl Cursor {
    pub fn new(collection: Arc<Collection>, after: u64, interest: Interest) -> Cursor {
        let bell = Arc::new(Bell { unread_after: AtomicU64::new(after), notify: Notify::new() });
        collection.state.write().watchers.0.entry(interest.clone()).or_default().push(bell.clone());
        Cursor { collection, interest, bell, revision: after, rests_until: None }
    }

    /// The revision up to which everything has been read.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The next changes, without waiting. Empty means caught up.
    pub fn read(&mut self) -> Result<Vec<Change>, Expired> {
        let state = self.collection.state.read();
        let unread_after = self.bell.unread_after.load(Ordering::Relaxed);
        let mut batch = Vec::new();
        if unread_after != NOTHING {
            let wanted = |change: &&Change| self.interest.covers(change);
            batch.extend(
                state.changes_after(unread_after.max(self.revision))?.filter(wanted).take(MOST_PER_BATCH).cloned(),
            );
        }
        let stopped_at = batch.get(MOST_PER_BATCH - 1).map(|last| last.revision);
        self.bell.unread_after.store(stopped_at.unwrap_or(NOTHING), Ordering::Relaxed);
        let crowd = state.watchers.0.get(&self.interest).map_or(0, Vec::len);
        let rests = crowd >= CROWD && !batch.is_empty() && stopped_at.is_none();
        self.rests_until = rests.then(|| Instant::now() + LONGEST_REST.min(REST_PER_WATCHER * crowd as u32));
        let latest = self.collection.store_revision.load(Ordering::Acquire);
        self.revision = stopped_at.unwrap_or(latest.max(self.revision));
        Ok(batch)
    }

    /// Waits until [`Cursor::read`] may have something. Safe to cancel.
    pub async fn changed(&self) {
        while self.bell.unread_after.load(Ordering::Relaxed) == NOTHING {
            self.bell.notify.notified().await;
        }
        if let Some(end) = self.rests_until {
            sleep_until(end).await;
        }
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        let Watchers(watchers) = &mut self.collection.state.write().watchers;
        if let Some(bells) = watchers.get_mut(&self.interest) {
            bells.retain(|bell| !Arc::ptr_eq(bell, &self.bell));
            if bells.is_empty() {
                watchers.remove(&self.interest);
            }
        }
    }
}
