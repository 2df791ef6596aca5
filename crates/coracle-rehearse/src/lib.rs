//! `coracle copy` and `coracle rehearse`: reading a running cluster, and telling what a change to its copy has led to.
//!
//! [`copy`] lists a cluster into a dump. A [`Rehearsal`] follows the writes to the copy, and brings it to rest. The rest
//! is pure: `changes`, `causes` and `dangers` make an [`Outcome`] of a `Record`, which has the objects before and after,
//! and the writes between. Start at `rehearsal.rs`.
//!
//! This crate is a part of Coracle and has no stable interface of its own.

mod causes;
mod changes;
mod copying;
mod dangers;
mod fields;
mod masking;
mod outcome;
mod record;
mod rehearsal;

pub use copying::copy;
pub use outcome::{Action, Cause, Change, Danger, Field, Name, Outcome, Risk, Step};
pub use rehearsal::{Patience, Rehearsal};
