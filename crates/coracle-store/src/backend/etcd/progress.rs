//! How far the replica has got, and who waits for it to get further.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout};

use super::{PATIENCE, Shared};
use crate::Premise;

/// Events that are on their way come sooner than this.
const OVERDUE: Duration = Duration::from_millis(25);

#[derive(Default)]
pub(super) struct Progress {
    waiters: Mutex<BTreeMap<u64, Vec<oneshot::Sender<()>>>>,
    topics: Mutex<Topics>,
    /// Someone waits for a revision that keys outside the prefix may have made, and that no event would then bring.
    pub wanted: Notify,
    /// The same, and for longer than an event takes.
    pub overdue: Notify,
}

#[derive(Default)]
struct Topics {
    moved_at: FxHashMap<String, u64>,
    /// Any of them may have moved up to this.
    loaded_at: u64,
}

impl Progress {
    pub fn holds(&self, premise: &Premise) -> bool {
        let topics = self.topics.lock();
        topics.moved_at.get(premise.topic.name).map_or(topics.loaded_at, |at| topics.loaded_at.max(*at))
            <= premise.revision
    }

    pub fn move_topic(&self, name: &str, revision: u64) {
        self.topics.lock().moved_at.insert(name.to_owned(), revision);
    }

    pub fn move_all_topics(&self, revision: u64) {
        self.topics.lock().loaded_at = revision;
    }

    pub fn wake_up_to(&self, revision: u64) {
        let mut waiters = self.waiters.lock();
        while let Some(due) = waiters.first_entry().filter(|first| *first.key() <= revision) {
            due.remove().into_iter().for_each(|waiter| _ = waiter.send(()));
        }
    }
}

impl Shared {
    /// Waits for a revision at which a key of the prefix changed.
    pub async fn await_event(&self, revision: u64) -> Result<(), String> {
        let Some(arrival) = self.arrival(revision) else { return Ok(()) };
        timeout(PATIENCE, arrival).await.map(drop).map_err(|_| self.why_behind())
    }

    /// Waits for any revision of etcd's.
    pub async fn reach(&self, revision: u64) -> Result<(), String> {
        let Some(mut arrival) = self.arrival(revision) else { return Ok(()) };
        let give_up = Instant::now() + PATIENCE;
        while Instant::now() < give_up {
            // etcd ignores the request while the watch has events to catch up on, so it is repeated.
            self.progress.wanted.notify_one();
            if timeout(OVERDUE, &mut arrival).await.is_ok() {
                return Ok(());
            }
            self.progress.overdue.notify_one();
        }
        Err(self.why_behind())
    }

    fn arrival(&self, revision: u64) -> Option<oneshot::Receiver<()>> {
        let mut waiters = self.progress.waiters.lock();
        (self.replica.revision() < revision).then(|| {
            let (waiter, arrival) = oneshot::channel();
            waiters.entry(revision).or_default().push(waiter);
            arrival
        })
    }

    fn why_behind(&self) -> String {
        self.link.outage().unwrap_or_else(|| "this server has fallen behind etcd".to_owned())
    }
}
