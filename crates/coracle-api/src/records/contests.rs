//! Fields that two managers keep taking from each other.

use std::sync::Arc;

use coracle_object::time::{Clock, SignedDuration, Timestamp};
use coracle_object::{Str, Value, value};
use coracle_patch::fields_taken;
use coracle_store::Store;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Subject;
use crate::Request;

/// Taking a field and having it taken back is an ordinary correction. A third time is a fight.
const LEAST_CHANGES: i64 = 3;
const TRUCE: SignedDuration = SignedDuration::from_mins(10);
const MOST_FIELDS_PER_WRITE: usize = 32;
const MOST_PER_GENERATION: usize = 4096;

/// The object's UID, the field, and the two managers in order of name.
type Ground = (Str, String, [Str; 2]);

struct Contest {
    subject: Subject,
    changes: i64,
    last: Timestamp,
}

pub struct Contests {
    store: Arc<Store>,
    clock: Arc<dyn Clock>,
    /// The newer and the older. What is not contested again within two is forgotten.
    generations: Mutex<[FxHashMap<Ground, Contest>; 2]>,
}

impl Contests {
    pub(crate) fn new(store: Arc<Store>, clock: Arc<dyn Clock>) -> Contests {
        Contests { store, clock, generations: Mutex::default() }
    }

    /// Counts the fields that a write has taken from other managers.
    pub(crate) fn record(&self, request: &Request, old: &Value, new: &Value) {
        let writer = Str::from(request.manager());
        for (loser, field) in fields_taken(old, new, &writer).take(MOST_FIELDS_PER_WRITE) {
            let (subject, now, mut managers) = (Subject::of(request, new), self.clock.now(), [loser, writer.clone()]);
            managers.sort();
            let ground = (subject.uid.clone(), field, managers);
            let [newer, older] = &mut *self.generations.lock();
            let earlier = newer.remove(&ground).or_else(|| older.remove(&ground));
            let changes = earlier.filter(|it| now.duration_since(it.last) < TRUCE).map_or(0, |it| it.changes) + 1;
            if newer.len() == MOST_PER_GENERATION {
                *older = std::mem::take(newer);
            }
            newer.insert(ground, Contest { subject, changes, last: now });
        }
    }

    /// The fights that are still going on, over objects that still exist.
    pub fn current(&self) -> Value {
        let (generations, now) = (self.generations.lock(), self.clock.now());
        let is_current = |Contest { subject, changes, last }: &Contest| {
            let live = || self.store.collection(&subject.resource).get(&subject.key);
            *changes >= LEAST_CHANGES
                && now.duration_since(*last) < TRUCE
                && live().is_some_and(|live| live.meta().uid() == subject.uid)
        };
        let mut current: Vec<_> = generations.iter().flatten().filter(|(_, contest)| is_current(contest)).collect();
        current.sort_by_key(|&(ground, contest)| (&contest.subject.resource, &contest.subject.key, ground));
        let items = current.into_iter().map(|((_, field, managers), contest)| {
            let mut shown = contest.subject.to_value();
            shown.set("field", field.as_str());
            shown.set("managers", Value::from_iter(managers));
            shown.set("changes", contest.changes);
            shown.set("lastChangedAt", contest.last);
            shown
        });
        value!({ "items": Value::from_iter(items) })
    }
}
