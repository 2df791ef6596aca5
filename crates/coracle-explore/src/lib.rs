//! `coracle explore`: finds an operator's bugs by playing one story many times, each with something going wrong.
//!
//! Start at [`explore`]. `run` plays one `plan` on a fork of the cluster, and is the only part with I/O. It gives a
//! `record`. The records of the clean runs make a `baseline`, from which the `planner` makes more plans, and by which
//! the `judges` measure their records. `search` decides what to run next, and what has been confirmed.
//!
//! This crate is a part of Coracle and has no stable interface of its own: use the command.

mod baseline;
mod explorer;
mod judges;
mod plan;
mod planner;
mod record;
mod report;
mod run;
mod search;
mod setup;
mod state;
mod story;
#[cfg(test)]
mod tests;

pub use explorer::{Kept, explore, keep};
pub use report::Report;
pub use search::Progress;
pub use setup::Options;
