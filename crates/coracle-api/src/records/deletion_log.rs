//! The latest deletions, each linked to the one that led to it.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use coracle_object::time::Timestamp;
use coracle_object::{Str, Value, value};
use coracle_ownership::Propagation;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Subject;

const MOST_REMEMBERED: usize = 10_000;
/// A longer chain leaves out its middle, so that it cannot keep endless records alive.
const MOST_LINKS: usize = 32;

pub(super) struct Deletion {
    pub subject: Subject,
    pub user: Str,
    pub manager: Str,
    pub policy: Propagation,
    pub requested: Timestamp,
    pub owners: Value,
    /// Held here, so that a cascade larger than the record still leads back to its root.
    pub cause: Option<Cause>,
    pub removal: OnceLock<(Timestamp, Str)>,
}

pub(super) struct Cause {
    link: &'static str,
    deletion: Arc<Deletion>,
    skipped_owners: usize,
}

impl Deletion {
    fn chain(&self) -> impl Iterator<Item = &Cause> {
        std::iter::successors(self.cause.as_ref(), |cause| cause.deletion.cause.as_ref())
    }

    fn to_value(&self) -> Value {
        let (mut shown, cause) = (self.subject.to_value(), self.cause.as_ref());
        shown.set("user", &self.user);
        shown.set("manager", &self.manager);
        shown.set("policy", self.policy.name());
        shown.set("requestedAt", self.requested);
        shown.set("removedAt", self.removal.get().map(|removal| removal.0));
        shown.set("removedBy", self.removal.get().map(|removal| &removal.1));
        shown.set("ownerReferences", Value::from_iter(self.owners.items()));
        shown.set("link", cause.map(|cause| cause.link));
        shown.set("because", cause.map(|cause| cause.deletion.to_value()));
        shown.set("skippedOwners", cause.map(|cause| cause.skipped_owners as i64).filter(|&count| count > 0));
        shown
    }
}

impl Cause {
    pub(super) fn new(link: &'static str, deletion: Arc<Deletion>) -> Cause {
        let root = deletion.chain().nth(MOST_LINKS - 1).map(|root| root.deletion.clone());
        match root {
            None => Cause { link, deletion, skipped_owners: 0 },
            Some(root) => {
                let skipped_owners = deletion.chain().map(|cause| 1 + cause.skipped_owners).sum();
                Cause { link, deletion: root, skipped_owners }
            }
        }
    }
}

pub(super) struct DeletionLog(Mutex<Remembered>);

struct Remembered {
    by_uid: FxHashMap<Str, Arc<Deletion>>,
    oldest_first: VecDeque<Arc<Deletion>>,
    since: Timestamp,
}

impl DeletionLog {
    pub fn new(since: Timestamp) -> DeletionLog {
        DeletionLog(Mutex::new(Remembered { by_uid: FxHashMap::default(), oldest_first: VecDeque::new(), since }))
    }

    pub(super) fn of(&self, uid: &str) -> Option<Arc<Deletion>> {
        self.0.lock().by_uid.get(uid).cloned()
    }

    /// Those whose subject is meant, newest first, and how far back the log reaches.
    pub(super) fn list(&self, is_meant: impl Fn(&Subject) -> bool) -> Value {
        let all = self.0.lock();
        let meant = all.oldest_first.iter().rev().filter(|deletion| is_meant(&deletion.subject));
        value!({ "items": Value::from_iter(meant.map(|deletion| deletion.to_value())), "oldest": all.since })
    }

    /// The first deletion of an object is the one that counts. Returns that, and whether this was it.
    pub(super) fn add(&self, deletion: Deletion) -> (Arc<Deletion>, bool) {
        let (mut all, deletion) = (self.0.lock(), Arc::new(deletion));
        let kept = all.by_uid.entry(deletion.subject.uid.clone()).or_insert_with(|| deletion.clone()).clone();
        let is_first = Arc::ptr_eq(&kept, &deletion);
        if is_first {
            all.oldest_first.push_back(deletion);
        }
        if all.oldest_first.len() > MOST_REMEMBERED
            && let Some(oldest) = all.oldest_first.pop_front()
        {
            all.by_uid.remove(&oldest.subject.uid);
            all.since = oldest.requested;
        }
        (kept, is_first)
    }

    pub(super) fn retract(&self, deletion: &Arc<Deletion>) {
        let mut all = self.0.lock();
        if let Some(place) = all.oldest_first.iter().rposition(|known| Arc::ptr_eq(known, deletion)) {
            all.oldest_first.remove(place);
            all.by_uid.remove(&deletion.subject.uid);
        }
    }
}
