//! Autoscalers whose every round will be like the last until something is written.
//!
//! In real time such a one still has its rounds. An advance of the clock passes over them, and they are then made
//! up for: their Events are counted, and their recommendations are remembered.

use coracle_object::Key;
use coracle_object::resources::{EVENTS, LEASES};
use coracle_object::time::{Timestamp, add_seconds};
use rustc_hash::FxHashMap;

use super::history::{History, MEMORY_SECONDS};
use super::per_pod::WARMING_SECONDS;
use super::{PERIOD_SECONDS, Stage, State};
use crate::cluster::Change;
use crate::engine::{Context, Inquiry, Plan, Queue};
use crate::events::{Event, Repeats, expiry};

/// A round that is no later than this is really made.
const SLACK_SECONDS: i64 = 1;
/// Events that keep being repeated must be stored again before they expire. Their rate limit takes up to five minutes.
const EVENT_SECONDS: i64 = expiry::LIFETIME_SECONDS - 360;

#[derive(Default)]
pub struct Steady {
    /// When each round began that is under way, if nothing has been written since and all its answers last.
    calm: FxHashMap<Key, Timestamp>,
    /// The last rounds of the steady autoscalers.
    resting: FxHashMap<Key, Routine>,
    /// Those of the ones that a write has just disturbed.
    disturbed: FxHashMap<Key, Routine>,
}

struct Routine {
    events: Vec<Event>,
    recommends: bool,
}

impl Steady {
    /// Scales and metrics are made from many objects, so nearly any write counts.
    pub fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let is_anyone_steady = !(self.calm.is_empty() && self.resting.is_empty());
        if is_anyone_steady && !change.is(&EVENTS) && !change.is(&LEASES) && context.kinds.serves(&change.item.resource)
        {
            self.disturb(|key| queue.add(key));
        }
    }

    pub fn disturb(&mut self, wake: impl FnMut(&Key)) {
        self.calm.clear();
        self.resting.keys().for_each(wake);
        self.disturbed.extend(self.resting.drain());
    }

    pub fn forget(&mut self, key: &Key) {
        self.disturbed.remove(key);
    }

    /// Comes first in each plan.
    pub(super) fn before(&mut self, key: &Key, state: &mut State, now: Timestamp, plan: &mut Plan) {
        let lasts = match &mut state.stage {
            Stage::Resting { until } => {
                if let Some(routine) = self.disturbed.remove(key).as_ref().or(self.resting.get(key)) {
                    *until = routine.make_up(*until, &mut state.history, now, plan);
                }
                if *until <= now {
                    self.resting.remove(key);
                    self.calm.insert(key.clone(), now);
                }
                true
            }
            Stage::ReadingScale(scale) => scale.lasts(),
            Stage::ReadingMetrics { readings, .. } => readings.iter().flatten().all(Inquiry::lasts),
            Stage::Rescaling { .. } => false,
        };
        if !lasts {
            self.calm.remove(key);
        }
    }

    /// Comes last in each plan, and sets the time of the next round. `last_start` is the latest of the Pods'.
    pub(super) fn after(
        &mut self,
        key: &Key,
        state: &State,
        last_start: impl FnOnce() -> Option<Timestamp>,
        plan: &mut Plan,
    ) {
        let Stage::Resting { until } = state.stage else { return };
        if let Some(began) = self.calm.remove(key).filter(|_| !plan.has_report()) {
            let recommends = state.history.has_weighed_since(began);
            if (!recommends || state.history.is_level(began))
                && last_start().is_none_or(|start| add_seconds(start, WARMING_SECONDS) <= began)
            {
                self.resting.insert(key.clone(), Routine { events: plan.events().to_vec(), recommends });
            }
        }
        let Some(routine) = self.resting.get(key) else { return plan.wake_at(until) };
        plan.wake_routinely_at(until);
        if !routine.events.is_empty() {
            plan.wake_at(add_seconds(until, EVENT_SECONDS - PERIOD_SECONDS));
        }
    }
}

impl Routine {
    /// Makes up for the rounds from `first` on that have been passed over, and returns the time of the next.
    fn make_up(&self, first: Timestamp, history: &mut History, now: Timestamp, plan: &mut Plan) -> Timestamp {
        let overdue = now.duration_since(first).as_secs() - SLACK_SECONDS;
        if overdue < 0 {
            return first;
        }
        let rounds = overdue / PERIOD_SECONDS + 1;
        let time_of = |round: i64| add_seconds(first, round * PERIOD_SECONDS);
        if self.recommends {
            history.repeat(((rounds - MEMORY_SECONDS / PERIOD_SECONDS).max(0)..rounds).map(time_of));
        }
        plan.repeat(Repeats { events: self.events.clone(), first, period_seconds: PERIOD_SECONDS, rounds });
        time_of(rounds)
    }
}
