//! Deletion policy, claiming and the owner graph, without I/O.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod deletion;
mod policy;

pub use deletion::{Deletion, plan_deletion, removed_by_update};
pub use policy::{DefaultPolicy, DeleteRequest, FOREGROUND_FINALIZER, ORPHAN_FINALIZER, Propagation};
