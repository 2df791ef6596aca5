//! The controllers that own things, and the driver that holds them all to the same rules.

pub mod cron_job;
pub mod daemon_set;
pub mod deployment;
mod driver;
mod history;
pub mod job;
mod replacements;
pub mod replica_set;
pub mod stateful_set;
mod summaries;
pub mod template;

use coracle_object::Value;

pub use driver::{Owned, Workload, drive};
pub use summaries::LEAST_PODS;
use summaries::{Summaries, Summary};

/// A count for a field that is left out at zero. Writing the stored form lets an unchanged status compare equal.
pub fn nonzero(count: impl Into<Value>) -> Value {
    Some(count.into()).filter(|count| !count.is_zero()).into()
}

/// How many Pods one plan may create. It grows with the Pods that exist, so that the plans for a large
/// owner cost a constant per Pod, and an absurd replica count is approached in steps.
pub fn burst(existing: usize) -> usize {
    existing.max(500)
}

#[derive(Clone, Copy)]
pub enum Round {
    Down,
    Up,
}

/// A number, or a percentage of `total`.
pub fn scaled(amount: &Value, total: i64, round: Round) -> i64 {
    let percent = amount.str().strip_suffix('%').and_then(|digits| digits.parse::<i64>().ok());
    match (percent.map(|percent| percent.saturating_mul(total)), round) {
        (None, _) => amount.int(),
        (Some(hundredths), Round::Down) => hundredths / 100,
        (Some(hundredths), Round::Up) => hundredths.saturating_add(99) / 100,
    }
}
