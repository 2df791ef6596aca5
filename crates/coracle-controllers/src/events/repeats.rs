//! Catching up on Events that would have been recorded again and again.

use coracle_object::time::{Timestamp, add_seconds};

use super::{Event, OBJECT_BURST, OBJECT_REFILL, Recorder};
use crate::engine::Queue;

/// The same Events in each of several rounds.
pub struct Repeats {
    pub events: Vec<Event>,
    pub first: Timestamp,
    pub period_seconds: i64,
    pub rounds: i64,
}

impl Recorder {
    /// As recording each in turn. The rounds in which the rate limit would drop them all are only counted.
    pub fn record_repeats(&mut self, repeats: Repeats, queue: &mut Queue) {
        let Repeats { events, first, period_seconds, rounds } = repeats;
        let mut done = 0;
        while done < rounds {
            let empty_until = |event: &Event| {
                self.subjects.entry((event.about.uid.clone(), event.severity)).empty_until(OBJECT_BURST, OBJECT_REFILL)
            };
            let Some(reopens) = events.iter().map(empty_until).min() else { return };
            // Rounded down, so that no round is passed over that might be stored.
            let round = (reopens.duration_since(first).as_secs() / period_seconds).clamp(done, rounds - 1);
            let time = add_seconds(first, round * period_seconds);
            events.iter().for_each(|event| self.record_times(event.clone(), round + 1 - done, time, queue));
            done = round + 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::resources::HPAS;
    use coracle_object::{Key, value};

    use super::*;
    use crate::cluster::Item;

    #[test]
    fn repeats_leave_what_recording_each_would() {
        let about = Item::new(HPAS.clone(), Key::new("test", "web"), 1, value!({ "metadata": { "uid": "1" } }));
        let events = vec![Event::warning(&about, "First", "one"), Event::warning(&about, "Second", "two")];
        let (mut slow, mut quick, mut queue) = (Recorder::new("test"), Recorder::new("test"), Queue::default());
        let mut now = Timestamp::UNIX_EPOCH;
        for rounds in [1, 3, 40, 7, 1, 19, 20, 21, 500] {
            quick
                .record_repeats(Repeats { events: events.clone(), first: now, period_seconds: 15, rounds }, &mut queue);
            for _ in 0..rounds {
                events.iter().for_each(|event| slow.record(event.clone(), now, &mut queue));
                now = add_seconds(now, 15);
            }
            assert_eq!(std::mem::take(&mut quick.unsent), std::mem::take(&mut slow.unsent), "{rounds} rounds");
        }
    }
}
