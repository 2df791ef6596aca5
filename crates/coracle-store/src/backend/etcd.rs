//! The backend that several servers share. Memory is a replica, which one watch of etcd advances.
//!
//! Start at `layout.rs` for the keys, `commit.rs` for a write, and `watch.rs` for how it reaches memory.

mod barrier;
mod commit;
mod compaction;
mod config;
mod follow;
mod layout;
mod link;
mod load;
mod member;
mod messages;
mod open;
mod progress;
mod restore;
mod search;
mod watch;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use coracle_object::{GroupResource, Key, Value};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::task::JoinSet;

use self::barrier::Barriers;
pub use self::config::{EtcdConfig, EtcdError};
use self::layout::Layout;
use self::link::Link;
pub use self::open::EtcdPrefix;
use self::progress::Progress;
use super::{Backend, Pending, Proposal, Unchanged};
use crate::replica::Replica;
use crate::{Change, Premise, Topic};

/// How long a request waits for etcd. It is longer than an election, and than etcd's own timeout of 7 s.
const PATIENCE: Duration = Duration::from_secs(10);

/// Revisions in this module are the store's, except in messages, which [`Layout`] translates.
struct Shared {
    layout: Layout,
    replica: Arc<Replica>,
    link: Link,
    progress: Progress,
    barriers: Barriers,
    topics: &'static [&'static Topic],
    /// Values on their way to etcd, by their stored bytes. When they come back they keep what they share, unparsed.
    in_flight: Mutex<FxHashMap<Bytes, Value>>,
    /// Until the start is over, the objects that are under an old encryption key, and their revisions.
    outdated: Mutex<Option<FxHashMap<(GroupResource, Key), u64>>>,
    failure: OnceLock<String>,
}

/// Why the replica cannot go on as it was.
#[derive(Debug, thiserror::Error)]
enum Trouble {
    /// Another member may do better.
    #[error("{0}")]
    Member(String),
    /// The changes up to the present cannot be had, so it must be loaded again.
    #[error("{0}")]
    Gap(String),
    /// etcd no longer has the history that this server has told its clients.
    #[error("{0}; restart this server")]
    Replaced(&'static str),
}

impl From<tonic::Status> for Trouble {
    fn from(status: tonic::Status) -> Trouble {
        Trouble::Member(member::explain(&status))
    }
}

pub(crate) struct Etcd {
    shared: Arc<Shared>,
    tasks: Mutex<JoinSet<()>>,
}

impl Backend for Etcd {
    fn commit(&self, proposal: Proposal, others: Vec<Unchanged>) -> Pending<'_, Change> {
        Box::pin(self.shared.commit(proposal, others, Premise::current()))
    }

    fn catch_up(&self) -> Option<Pending<'_, ()>> {
        Some(Box::pin(self.shared.catch_up()))
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn holds(&self, premise: &Premise) -> bool {
        self.shared.progress.holds(premise)
    }

    fn outage(&self) -> Option<String> {
        self.shared.link.outage()
    }

    fn failure(&self) -> Option<String> {
        self.shared.failure.get().cloned()
    }

    fn close(&self) {
        self.tasks.lock().abort_all();
        self.shared.link.close("the store is closed".to_owned());
    }
}
