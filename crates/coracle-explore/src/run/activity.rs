//! Telling work from heartbeats, on a clock that runs only while the operator is idle.
//!
//! So a busy machine, or an operator that computes for long, makes a run slower and does not end it early.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;

use crate::record::{Actor, Record, Write};
use crate::state::{Id, Path, State, comparable, differing, is_same_but_for_digits, without_generated_part};

/// Writes of one object that follow faster than this are taken to cause each other, and slower ones for a timer's.
const SHORTEST_PERIOD: Duration = Duration::from_millis(400);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
/// This many writes of one object with no rest between are taken to go on for ever.
const ENDLESS: usize = 100;
/// A status may rightly follow this many changes of each other object.
const WRITES_PER_OBJECT: usize = 5;
/// This many are taken to go on for ever too, if they have gone on for long.
const REPEATED: usize = 10;

pub struct Activity {
    pub idle: Duration,
    last_change: Duration,
    /// When the run was last at rest, in real time.
    pub busy_since: Instant,
    read_entries: usize,
    distinct_requests: usize,
    last_writes: BTreeMap<Id, Duration>,
    /// The operator's writes since the last rest, by each object's name.
    writes_by_name: BTreeMap<Id, usize>,
    /// The same, with `*` for the generated part of a name.
    writes_by_pattern: BTreeMap<Id, usize>,
    /// What anyone has written since then.
    written: BTreeSet<Id>,
    /// The numbers that have changed in this step.
    counted: BTreeSet<(Id, Path)>,
    /// The state in the pause that is going on.
    calm: Option<State>,
    pauses: Vec<(Duration, State)>,
}

impl Activity {
    pub fn new() -> Activity {
        Activity {
            idle: Duration::ZERO,
            last_change: Duration::ZERO,
            busy_since: Instant::now(),
            read_entries: 0,
            distinct_requests: 0,
            last_writes: BTreeMap::new(),
            writes_by_name: BTreeMap::new(),
            writes_by_pattern: BTreeMap::new(),
            written: BTreeSet::new(),
            counted: BTreeSet::new(),
            calm: None,
            pauses: Vec::new(),
        }
    }

    pub fn quiet_for(&self) -> Duration {
        self.idle - self.last_change
    }

    /// The explorer has done something, so what follows is not the end of a pause of the operator's.
    pub fn restart_quiet_time(&mut self) {
        self.last_change = self.idle;
        self.calm = None;
    }

    /// The writes so far no longer count towards [`Activity::endlessly_written`].
    pub fn reset_write_counts(&mut self) {
        self.writes_by_name.clear();
        self.writes_by_pattern.clear();
        self.written.clear();
        self.busy_since = Instant::now();
    }

    pub fn begin_step(&mut self) {
        self.restart_quiet_time();
        self.reset_write_counts();
        self.counted.clear();
    }

    pub fn end_step(&mut self, record: &mut Record) {
        for (pause, before) in self.pauses.drain(..) {
            if !is_same(&before, record) {
                record.longest_pause = record.longest_pause.max(pause);
            }
        }
    }

    /// Takes in what has happened since the last call, and says whether the record has grown.
    pub fn digest(&mut self, record: &mut Record, distinct_requests: usize) -> bool {
        let mut is_active = std::mem::replace(&mut self.distinct_requests, distinct_requests) != distinct_requests;
        let news = &record.entries[std::mem::replace(&mut self.read_entries, record.entries.len())..];
        for write in news.iter().filter_map(|entry| entry.write()) {
            self.written.insert(write.id.clone());
            match write.actor {
                Actor::Story => self.restart_quiet_time(),
                Actor::Cluster => is_active = true,
                Actor::Operator => is_active |= !self.is_heartbeat(write, &mut record.counters),
            }
        }
        if is_active {
            let pause = self.quiet_for();
            self.pauses.extend(self.calm.take().map(|state| (pause, state)));
            self.restart_quiet_time();
        } else if self.calm.is_none() && self.quiet_for() >= SHORTEST_PAUSE {
            self.calm = Some(record.state.clone());
        }
        !news.is_empty()
    }

    /// A timer's write moves times, or numbers that it has moved before.
    fn is_heartbeat(&mut self, write: &Write, counters: &mut BTreeSet<(Id, Path)>) -> bool {
        let id = without_generated_part(&write.id, write.object());
        *self.writes_by_name.entry(write.id.clone()).or_default() += 1;
        *self.writes_by_pattern.entry(id.clone()).or_default() += 1;
        let previous = self.last_writes.insert(write.id.clone(), self.idle);
        let (Some(old), Some(new)) = (&write.old, &write.new) else { return false };
        let [old, new] = [old, new].map(|object| comparable(object, write.is_custom, false));
        let fields: Vec<_> = differing(&old, &new).map(|path| (id.clone(), path.clone())).collect();
        let is_slow = previous.is_some_and(|previous| self.idle - previous >= SHORTEST_PERIOD);
        if !is_slow || !fields.iter().all(|(_, path)| is_same_but_for_digits(old.get(path), new.get(path))) {
            return false;
        }
        let is_repeat = fields.iter().all(|field| self.counted.contains(field));
        if is_repeat {
            counters.extend(fields)
        } else {
            self.counted.extend(fields)
        }
        is_repeat
    }

    /// What the operator cannot leave alone, if it has been at it too often, or for longer than `limit`.
    pub fn endlessly_written(&self, limit: Duration) -> Option<&Id> {
        let of_one = self.writes_by_name.values().max()?;
        let (id, of_a_kind) = self.writes_by_pattern.iter().max_by_key(|(_, count)| **count)?;
        let is_overdue = self.busy_since.elapsed() > limit;
        let is_endless = *of_one >= ENDLESS + WRITES_PER_OBJECT * self.written.len() || *of_a_kind >= 20 * ENDLESS;
        (is_endless || (is_overdue && *of_a_kind >= REPEATED)).then_some(id)
    }
}

/// Whether the record's present state is this one, but for counters.
pub fn is_same(earlier: &State, record: &Record) -> bool {
    earlier.judged().count() == record.state.judged().count()
        && earlier.judged().zip(record.state.judged()).all(|((one_id, one), (other_id, other))| {
            let is_counter = |path: &Path| record.counters.contains(&(one.id.clone(), path.clone()));
            one_id == other_id && differing(one.fields(), other.fields()).all(is_counter)
        })
}
