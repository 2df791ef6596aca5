//! The rules of deletion, garbage collection and adoption, as functions without I/O.
//!
//! The API server, the controllers and the delete preview all call these functions, so they cannot disagree. Start at
//! `deletion.rs` for what one DELETE does, and `graph.rs` for what the garbage collector does next. `claim` decides
//! when a controller adopts or releases an object.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod claim;
mod containers;
mod deletion;
mod graph;
mod kinds;
mod policy;
pub mod protection;

pub use claim::{Claim, claim, controller_reference, references_without};
pub use containers::{
    CLEANUP_FINALIZER, IMMORTAL_NAMESPACES, NAMESPACE_FINALIZER, holds_contents, is_container, needs_sweeping,
};
pub use deletion::{Deletion, plan_deletion, removed_by_update};
pub use graph::{Graph, Owner, Verdict, blocks, judge, owner_namespace, waits_for_dependents};
pub use kinds::{default_policy, plan_delete};
pub use policy::{DefaultPolicy, DeleteRequest, FOREGROUND_FINALIZER, ORPHAN_FINALIZER, Propagation};
