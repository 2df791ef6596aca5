//! Watchers: cursors on a collection's ring, which a writer wakes and never waits for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use coracle_object::Str;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::history::weight;
use crate::{Change, Collection, Expired};

const MOST_PER_BATCH: usize = 64;
/// A batch ends with the change that takes it past this, since its reader holds it outside the cap on history.
const BATCH_BYTES: usize = 1 << 20;
/// A watcher that has left changes unread for this long has stalled, and history is no longer kept for it.
const STALL: Duration = Duration::from_secs(30);
/// Waking a watcher costs several times what one more event does. So when the same changes wake a crowd, each that
/// has just read rests in proportion to it, and changes that come close together are sent together.
const CROWD: usize = 100;
const REST_PER_WATCHER: Duration = Duration::from_micros(10);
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
    last_active: Mutex<Instant>,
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

/// The changes that watchers which keep up have yet to read.
pub(crate) struct Awaited {
    /// The revision after which a watcher that has been active lately has yet to read.
    by_active: u64,
    /// The same for the others, which may just have had nothing to read.
    by_silent: u64,
    now: Instant,
}

impl Awaited {
    pub fn includes(&self, revision: u64, made: Instant) -> bool {
        revision > self.by_active || (revision > self.by_silent && self.now - made < STALL)
    }
}

impl Watchers {
    /// Those that have fallen below `floor` are past helping.
    pub fn awaited(&self, floor: u64, now: Instant) -> Awaited {
        let mut awaited = Awaited { by_active: NOTHING, by_silent: NOTHING, now };
        for bell in self.0.values().flatten() {
            let unread_after = bell.unread_after.load(Ordering::Relaxed);
            if (floor..NOTHING).contains(&unread_after) {
                let is_active = now - *bell.last_active.lock() < STALL;
                let earliest = if is_active { &mut awaited.by_active } else { &mut awaited.by_silent };
                *earliest = unread_after.min(*earliest);
            }
        }
        awaited
    }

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
        let last_active = Mutex::new(Instant::now());
        let bell = Arc::new(Bell { unread_after: AtomicU64::new(after), notify: Notify::new(), last_active });
        collection.state.write().watchers.0.entry(interest.clone()).or_default().push(bell.clone());
        Cursor { collection, interest, bell, revision: after, rests_until: None }
    }

    /// The revision up to which everything has been read.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Says that the watcher has not stalled, though it has other things to send before it reads.
    pub fn keep_alive(&self) {
        *self.bell.last_active.lock() = Instant::now();
    }

    /// The next changes, without waiting. Empty means caught up.
    pub fn read(&mut self) -> Result<Vec<Change>, Expired> {
        self.keep_alive();
        let state = self.collection.state.read();
        let unread_after = self.bell.unread_after.load(Ordering::Relaxed);
        let (mut batch, mut bytes, mut stopped_at) = (Vec::new(), 0, None);
        if unread_after != NOTHING {
            let unread = state.ring.after(unread_after.max(self.revision))?;
            for change in unread.filter(|change| self.interest.covers(change)) {
                batch.push(change.clone());
                bytes += weight(change.new.as_ref()).max(weight(change.previous.as_ref()));
                if batch.len() == MOST_PER_BATCH || bytes >= BATCH_BYTES {
                    stopped_at = Some(change.revision);
                    break;
                }
            }
        }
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
