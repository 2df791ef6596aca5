//! What a controller wants done about one key.

use std::collections::VecDeque;

use coracle_object::time::Timestamp;
use coracle_object::{Key, Str, Value};

use super::Action;
use crate::cluster::Item;
use crate::events::{Event, Repeats};

/// Steps that run in order. The actions of a step run concurrently, and a failure cancels the later steps.
#[derive(Default)]
pub struct Plan {
    pub(super) steps: VecDeque<VecDeque<Action>>,
    /// Runs last, even after a failure.
    pub(super) report: Option<Action>,
    pub(super) events: Vec<Event>,
    /// Recorded if the report is stored.
    pub(super) reported: Vec<Event>,
    pub(super) repeats: Option<Repeats>,
    pub(super) wake: Option<Timestamp>,
    pub(super) routine_wake: Option<Timestamp>,
    /// The UID and the generation of the owner for which the steps were planned.
    pub(super) guard: Option<(Str, i64)>,
    pub(super) extra_reads: u64,
    pub(super) next_keys: Vec<Key>,
}

impl Plan {
    /// Adds an action to the current step.
    pub fn add(&mut self, action: Action) {
        match self.steps.back_mut() {
            Some(step) => step.push_back(action),
            None => self.steps.push_back([action].into()),
        }
    }

    /// Starts a step that runs once everything before it has succeeded.
    pub fn then(&mut self) -> &mut Plan {
        if self.steps.back().is_some_and(|step| !step.is_empty()) {
            self.steps.push_back(VecDeque::new());
        }
        self
    }

    /// Adds steps of 1, 2, 4… actions, so that what will be refused is asked for only once.
    pub fn add_gradually(&mut self, actions: impl IntoIterator<Item = Action>) {
        for (index, action) in actions.into_iter().enumerate() {
            if (index + 1).is_power_of_two() {
                self.then();
            }
            self.add(action);
        }
    }

    /// Writes a status after the steps, whether they succeed or not, unless it is what the object already has.
    pub fn report(&mut self, item: &Item, status: Value) {
        self.report = (item["status"] != status).then(|| Action::update_status(item, status));
    }

    /// As [`Plan::report`], for a controller that also keeps annotations through the status subresource.
    pub fn report_object(&mut self, item: &Item, object: Value) {
        self.report = (item.value != object).then(|| Action::update(item, object).through("status"));
    }

    pub fn event(&mut self, event: Event) {
        self.events.push(event);
    }

    /// For an Event about a change of status, which a refused report would otherwise repeat.
    pub fn event_once_reported(&mut self, event: Event) {
        self.reported.push(event);
    }

    /// Records what the plans that an advance of the clock has passed over would have said.
    pub fn repeat(&mut self, repeats: Repeats) {
        self.repeats = Some(repeats);
    }

    /// Has a key of the same controller planned soon, without waiting for this plan's actions.
    pub fn hand_on(&mut self, key: Key) {
        self.next_keys.push(key);
    }

    /// Plans again at this time, at the latest.
    pub fn wake_at(&mut self, time: Timestamp) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }

    /// As [`Plan::wake_at`], for a look that will find nothing new. An advance of the clock does not stop for it.
    pub fn wake_routinely_at(&mut self, time: Timestamp) {
        self.routine_wake = Some(time);
    }

    /// Whether `time` has come. If it has not, the key is planned again then.
    pub fn has_reached(&mut self, time: Timestamp, now: Timestamp) -> bool {
        if time > now {
            self.wake_at(time);
        }
        time <= now
    }

    /// Abandons the remaining steps as soon as the view shows `owner` changed, terminating or gone.
    pub fn only_while_unchanged(&mut self, owner: &Item) {
        self.guard = Some((owner.uid.clone(), owner.meta().generation()));
    }

    /// Has the plan rest afterwards as if it had read so many more objects.
    pub fn weigh(&mut self, reads: u64) {
        self.extra_reads += reads;
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    pub fn has_report(&self) -> bool {
        self.report.is_some()
    }

    pub fn has_steps(&self) -> bool {
        self.steps.iter().any(|step| !step.is_empty())
    }

    pub fn retain_steps(&mut self, keep: impl Fn(&Action) -> bool) {
        self.steps.iter_mut().for_each(|step| step.retain(&keep));
    }
}

impl Extend<Action> for Plan {
    fn extend<I: IntoIterator<Item = Action>>(&mut self, actions: I) {
        actions.into_iter().for_each(|action| self.add(action));
    }
}

#[cfg(test)]
impl Plan {
    /// All that it asks for, in a form that can be compared.
    pub fn outline(&self) -> impl PartialEq + std::fmt::Debug + use<> {
        let action = |it: &Action| (it.key.clone(), it.revision, it.subresource, it.verb.clone());
        let steps: Vec<Vec<_>> = self.steps.iter().map(|step| step.iter().map(action).collect()).collect();
        let events = format!("{:?} {:?}", self.events, self.reported);
        (steps, self.report.as_ref().map(action), events, self.wake)
    }
}
