//! Removes an Event an hour after it last happened.

use coracle_object::Key;
use coracle_object::time::add_seconds;

use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec, Tier};
use coracle_object::resources::EVENTS;

pub const LIFETIME_SECONDS: i64 = 3600;

pub static SPEC: Spec =
    Spec { tier: Tier::Always, ..Spec::new("event-expiry", "system:apiserver", |_| Box::new(Expiry)) };

struct Expiry;

impl Controller for Expiry {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        // A repeat moves the timer, so that an advance of the clock does not stop for the old one.
        if change.is(&EVENTS) && change.touches(&["lastTimestamp"]) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(event) = context.cluster.get(&EVENTS, key).filter(|event| !event.is_terminating()) else { return };
        let repeats = [&event["lastTimestamp"], &event["series"]["lastObservedTime"]];
        let last = repeats.into_iter().filter_map(|time| time.time()).fold(event.meta().created(), Ord::max);
        if plan.has_reached(add_seconds(last, LIFETIME_SECONDS), context.now) {
            plan.add(Action::delete(event));
        }
    }
}
