//! Stores what controllers report as Events: repeats are counted, similar ones are combined, and floods are dropped.

mod event;
pub mod expiry;
mod limits;
mod repeats;

use coracle_object::resources::EVENTS;
use coracle_object::time::{SignedDuration, Timestamp, add_seconds, format_micro};
use coracle_object::{Key, Str, Value, value};
use rustc_hash::FxHashMap;

use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue};
pub use event::Event;
use limits::{Allowance, Recent};
pub use repeats::Repeats;

/// This many different messages with one reason, none far from the one before, become one Event.
const SIMILAR_LIMIT: usize = 10;
const SIMILAR_SECONDS: i64 = 600;
const OBJECT_BURST: i32 = 25;
const OBJECT_REFILL: SignedDuration = SignedDuration::from_mins(5);
/// Upstream's components queue this many Events, send them at their client's rate, and drop the rest.
const COMPONENT_BURST: i32 = 1000;
const COMPONENT_REFILL: SignedDuration = SignedDuration::from_millis(20);

/// An object's UID, and the severity of what is said about it.
type Subject = (Str, &'static str);

/// The Events of one component.
#[derive(Default)]
pub struct Recorder {
    component: &'static str,
    allowance: Allowance,
    subjects: Recent<Subject, Allowance>,
    similar: Recent<(Subject, Str), Similar>,
    /// By reason, and then by field path and message unless they were combined.
    tallies: Recent<(Subject, Str, Option<Wording>), Option<Tally>>,
    last_stamp: i128,
    unsent: FxHashMap<Key, Value>,
}

type Wording = (Option<Str>, String);

#[derive(Default)]
struct Similar {
    messages: Vec<String>,
    until: Timestamp,
}

struct Tally {
    key: Key,
    first: Timestamp,
    count: i64,
}

impl Recorder {
    pub fn new(component: &'static str) -> Recorder {
        Recorder { component, ..Recorder::default() }
    }

    pub fn record(&mut self, event: Event, now: Timestamp, queue: &mut Queue) {
        self.record_times(event, 1, now, queue);
    }

    /// Counts it so many times, of which only the last may be stored.
    fn record_times(&mut self, mut event: Event, times: i64, now: Timestamp, queue: &mut Queue) {
        let subject = (event.about.uid.clone(), event.severity);
        let combined = event.action.is_none()
            && self.similar.entry((subject.clone(), event.reason.clone())).overflows(&event, now);
        let wording = (!combined).then(|| (event.field_path.clone(), event.message.clone()));
        let tally = self.tallies.entry((subject.clone(), event.reason.clone(), wording)).get_or_insert_with(|| {
            self.last_stamp = now.as_nanosecond().max(self.last_stamp + 1);
            Tally { key: event_key(&event, self.last_stamp), first: now, count: 0 }
        });
        tally.count += times;
        if self.subjects.entry(subject).take(OBJECT_BURST, OBJECT_REFILL, now)
            && self.allowance.take(COMPONENT_BURST, COMPONENT_REFILL, now)
        {
            if combined {
                event.message.insert_str(0, "(combined from similar events): ");
            }
            self.unsent
                .insert(tally.key.clone(), to_object(event.component.unwrap_or(self.component), &event, tally, now));
            queue.add(&tally.key);
        }
    }
}

impl Controller for Recorder {
    fn observe(&mut self, _: &Change, _: &Context, _: &mut Queue) {}

    /// An Event is tried once: what refused it is likely to refuse it again.
    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(event) = self.unsent.remove(key) else { return };
        plan.add(match context.cluster.get(&EVENTS, key) {
            Some(stored) => {
                let fields = ["count", "lastTimestamp", "message", "series"];
                let patch = fields.into_iter().filter_map(|field| Some((field, event.get(field)?))).collect();
                Action::patch(stored, Value::Map(patch)).at_any_revision()
            }
            None => Action::create(&EVENTS, event),
        });
    }
}

impl Similar {
    fn overflows(&mut self, event: &Event, now: Timestamp) -> bool {
        if now > std::mem::replace(&mut self.until, add_seconds(now, SIMILAR_SECONDS)) {
            self.messages.clear();
        }
        if !self.messages.contains(&event.message) {
            self.messages.push(event.message.clone());
        }
        let overflows = self.messages.len() >= SIMILAR_LIMIT;
        if overflows {
            self.messages.remove(0);
        }
        overflows
    }
}

fn event_key(event: &Event, stamp: i128) -> Key {
    let (namespace, name) = (event.about.namespace(), event.about.name());
    let name = format!("{name}.{stamp:x}");
    let name = if coracle_object::names::dns_subdomain(&name).is_empty() {
        name
    } else {
        format!("{}.{stamp:x}", event.about.uid)
    };
    Key::new(if namespace.is_empty() { "default" } else { namespace }, &name)
}

fn to_object(component: &str, event: &Event, tally: &Tally, now: Timestamp) -> Value {
    let mut object = value!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": { "namespace": tally.key.namespace(), "name": tally.key.name() },
        "involvedObject": event.reference(),
        "type": event.severity,
        "reason": &event.reason,
        "message": &event.message,
        "reportingComponent": component,
    });
    let form = match event.action {
        Some(action) => value!({
            "action": action,
            "eventTime": format_micro(tally.first),
            "reportingInstance": format!("{component}-coracle"),
            "series": (tally.count > 1).then(|| value!({ "count": tally.count, "lastObservedTime": format_micro(now) })),
        }),
        None => value!({
            "source": { "component": component, "host": event.host.as_ref() },
            "reportingInstance": event.host.as_ref(),
            "firstTimestamp": tally.first,
            "lastTimestamp": now,
            "count": tally.count,
        }),
    };
    form.map().iter().for_each(|(field, value)| object.set(field, value));
    object
}
