//! Deletion policy, claiming and the owner graph, without I/O.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod claim;
mod deletion;
mod graph;
mod policy;

pub use claim::{Claim, claim, controller_reference, references_without};
pub use deletion::{Deletion, plan_deletion, removed_by_update};
pub use graph::{Graph, Owner, Verdict, blocks, judge, waits_for_dependents};
pub use policy::{DefaultPolicy, DeleteRequest, FOREGROUND_FINALIZER, ORPHAN_FINALIZER, Propagation};
