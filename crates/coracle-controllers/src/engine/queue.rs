//! One controller's keys: which are due, which are being acted on, and which wait for the view or the clock.

use std::collections::{BTreeSet, VecDeque};

use coracle_object::Key;
use coracle_object::time::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;

use super::routine_wakes::RoutineWakes;
use super::run::Run;
use super::{Action, Context, Controller, Failure, Outcome, Plan};
use crate::events::{Event, Repeats};

/// Enough concurrent writes to share an fsync well, and few enough that clients' requests are not crowded out.
const IN_FLIGHT: usize = 256;
const FIRST_RETRY: SignedDuration = SignedDuration::from_millis(5);
const LAST_RETRY: SignedDuration = SignedDuration::from_secs(30);
/// A plan that reads more objects than this rests afterwards, in proportion. Without the rest, an owner of
/// many Pods would be planned again for every few of their changes, at a quadratic cost.
const COSTLY_READS: u64 = 1000;
const REST_PER_READ: SignedDuration = SignedDuration::from_micros(4);

#[derive(Default)]
pub struct Queue {
    entries: FxHashMap<Key, Entry>,
    /// Keys to plan, and runs whose next batch is due. One line for both keeps a long run from starving the rest.
    ready: VecDeque<Key>,
    timers: BTreeSet<(Timestamp, Key)>,
    routine_wakes: RoutineWakes,
    /// Keys whose last write the view has yet to reach.
    ahead: BTreeSet<(u64, Key)>,
    resting: FxHashMap<Key, Timestamp>,
    in_flight: usize,
}

#[derive(Default)]
struct Entry {
    /// Ready, running or ahead of the view.
    busy: bool,
    /// Something changed after the last plan was made.
    dirty: bool,
    wake: Option<Timestamp>,
    run: Option<Box<Run>>,
    failures: u32,
    failure: Option<Box<Failure>>,
}

/// What a queue hands to the world.
#[derive(Default)]
pub(super) struct Output {
    pub actions: Vec<(Key, Action)>,
    pub events: Vec<Event>,
    pub repeats: Vec<Repeats>,
}

impl Queue {
    /// Plans a key soon, and once, however often it is added until then.
    pub fn add(&mut self, key: &Key) {
        let entry = self.entries.entry(key.clone()).or_default();
        entry.dirty = true;
        if !std::mem::replace(&mut entry.busy, true) {
            self.ready.push_back(key.clone());
        }
    }

    /// Plans a key at this time, unless it is planned before.
    pub fn add_at(&mut self, key: &Key, time: Timestamp) {
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.wake.is_none_or(|wake| time < wake) {
            if let Some(later) = entry.wake.replace(time) {
                self.timers.remove(&(later, key.clone()));
            }
            self.timers.insert((time, key.clone()));
        }
    }

    pub(super) fn next_wake(&self) -> Option<Timestamp> {
        self.next_stop().into_iter().chain(self.routine_wakes.next()).min()
    }

    pub(super) fn next_stop(&self) -> Option<Timestamp> {
        self.timers.first().map(|(time, _)| *time)
    }

    /// False only if [`Queue::poll`] would do nothing, as for most controllers after most changes.
    pub(super) fn has_work(&self, now: Timestamp) -> bool {
        !self.ready.is_empty() || !self.ahead.is_empty() || self.next_wake().is_some_and(|time| time <= now)
    }

    /// The keys that are being worked on or are due by `horizon`, and why their last plan failed.
    pub(super) fn unfinished(&self, horizon: Timestamp) -> impl Iterator<Item = (&Key, Option<&Failure>)> {
        let is_left = move |entry: &Entry| entry.busy || entry.wake.is_some_and(|wake| wake <= horizon);
        self.entries.iter().filter(move |(_, entry)| is_left(entry)).map(|(key, entry)| (key, entry.failure.as_deref()))
    }

    /// Plans the keys that are due, given a view at `revision`, and releases as many actions as there is room for.
    pub(super) fn poll(&mut self, controller: &mut dyn Controller, context: &Context, revision: u64, out: &mut Output) {
        while self.ahead.first().is_some_and(|(written, _)| *written <= revision) {
            self.ahead.pop_first().inspect(|(_, key)| self.release(key));
        }
        while let Some((_, key)) = self.timers.first().filter(|(time, _)| *time <= context.now).cloned() {
            self.cancel_timer(&key);
            self.add(&key);
        }
        while let Some(key) = self.routine_wakes.pop_due(context.now) {
            self.add(&key);
        }
        while self.in_flight < IN_FLIGHT
            && let Some(key) = self.ready.pop_front()
        {
            if let Some(mut run) = self.entry(&key).run.take().or_else(|| self.plan(&key, controller, context, out)) {
                let batch = run.next_batch(context.cluster, IN_FLIGHT);
                self.in_flight += batch.len();
                out.actions.extend(batch.into_iter().map(|action| (key.clone(), action)));
                self.proceed(key, run, context.now, revision);
            }
        }
    }

    /// Takes in the outcome of an action that `poll` released.
    pub(super) fn complete(&mut self, key: Key, action: Action, done: Done, view: u64) -> Vec<Event> {
        let Some(mut run) = self.entry(&key).run.take() else { return Vec::new() };
        self.in_flight -= 1;
        let events = run.record(action, done.outcome, done.revision);
        self.proceed(key, run, done.now, view);
        events
    }

    fn plan(
        &mut self,
        key: &Key,
        controller: &mut dyn Controller,
        context: &Context,
        out: &mut Output,
    ) -> Option<Box<Run>> {
        self.entry(key).dirty = false;
        if let Some(&until) = self.resting.get(key).filter(|&&until| until > context.now) {
            self.add_at(key, until);
            self.release(key);
            return None;
        }
        self.cancel_timer(key);
        let (mut plan, reads_before) = (Plan::default(), context.cluster.reads());
        controller.plan(key, &Context { failure: self.entry(key).failure.as_deref(), ..*context }, &mut plan);
        let reads = context.cluster.reads() - reads_before + plan.extra_reads;
        if reads > COSTLY_READS {
            self.resting.retain(|_, until| *until > context.now);
            self.resting.insert(key.clone(), later(context.now, REST_PER_READ, reads));
        }
        out.events.append(&mut plan.events);
        out.repeats.extend(plan.repeats.take());
        self.routine_wakes.set(key, plan.routine_wake);
        plan.next_keys.drain(..).for_each(|next| self.add(&next));
        plan.wake.inspect(|&time| self.add_at(key, time));
        Some(Box::new(Run::new(plan)))
    }

    fn proceed(&mut self, key: Key, run: Box<Run>, now: Timestamp, view: u64) {
        if run.outstanding > 0 || run.has_more() {
            self.ready.extend((run.outstanding == 0).then(|| key.clone()));
            self.entry(&key).run = Some(run);
            return;
        }
        let entry = self.entry(&key);
        // A plan that knew of a failure may have reported it, so the next one must take that back.
        entry.dirty |= entry.failure.is_some() && !run.failed;
        entry.failure = run.failure.map(Box::new);
        entry.failures = if run.failed { entry.failures.saturating_add(1) } else { 0 };
        if let Some(doublings) = entry.failures.checked_sub(1) {
            self.add_at(&key, later(now, FIRST_RETRY, 1 << doublings.min(20)).min(later(now, LAST_RETRY, 1)));
        }
        if run.revision > view {
            self.ahead.insert((run.revision, key));
        } else {
            self.release(&key);
        }
    }

    fn release(&mut self, key: &Key) {
        let entry = self.entry(key);
        entry.busy = entry.dirty;
        if entry.dirty {
            self.ready.push_back(key.clone());
        } else if entry.wake.is_none() {
            self.entries.remove(key);
        }
    }

    fn cancel_timer(&mut self, key: &Key) {
        if let Some(time) = self.entry(key).wake.take() {
            self.timers.remove(&(time, key.clone()));
        }
    }

    fn entry(&mut self, key: &Key) -> &mut Entry {
        self.entries.entry(key.clone()).or_default()
    }
}

/// How and when an action ended.
pub struct Done {
    pub outcome: Outcome,
    /// The revision that the action wrote, or after a failure one that is no older than anything it may have written.
    pub revision: u64,
    pub now: Timestamp,
}

fn later(now: Timestamp, unit: SignedDuration, times: u64) -> Timestamp {
    now.checked_add(unit.saturating_mul(times.try_into().unwrap_or(i32::MAX))).unwrap_or(Timestamp::MAX)
}
