//! A CronJob's schedule must only ever name a later time.

#![no_main]

use coracle_kinds::batch::{Schedule, time_zone};
use coracle_object::time::Timestamp;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The evening before that zone's clocks go forward.
    let now: Timestamp = "2025-03-29T22:30:00Z".parse().unwrap();
    if let Ok(schedule) = Schedule::parse(text, time_zone("Europe/Berlin").unwrap()) {
        assert!(schedule.next(now).is_none_or(|next| next > now));
    }
});
