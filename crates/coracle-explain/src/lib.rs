//! What owns an object, what a delete would take, and why a deletion is stuck, on any cluster.
//!
//! Start at `model.rs`, and then `tree.rs`, the simplest analysis. All I/O is in `remote`.
//!
//! A [`Source`] scans a cluster into a [`Model`], which can then follow watch events. The analyses ([`tree`],
//! [`preview`], [`why`], [`history`], [`fields`], [`check`] and [`reaping`]) do no I/O, and give plain data with a
//! JSON form.
//!
//! ```no_run
//! # async fn example(client: kube::Client, now: coracle_object::time::Timestamp) -> Result<(), coracle_explain::Error> {
//! use coracle_explain::{Propagation, Source, preview};
//!
//! let source = Source::discover(client).await?;
//! let named = source.resolve("deploy", "default", "web").await?;
//! let web = source.find(&named).await?.ok_or_else(|| named.not_found())?;
//! let mut model = source.scan_around(&web, false).await?;
//! source.load_for_preview(&mut model).await?;
//! println!("{}", preview(&model, &web, Some(Propagation::Foreground), now).to_value());
//! # Ok(()) }
//! ```
//!
//! This crate is a part of Coracle and has no stable interface of its own.

mod catalog;
mod cause;
mod check;
mod cluster_flags;
mod dependents;
mod faults;
mod fields;
mod history;
mod holds;
mod model;
mod overlay;
mod preview;
mod readiness;
mod reaping;
mod references;
mod release;
mod remote;
#[cfg(test)]
mod tests;
mod tree;
mod unready;
mod why;
pub mod words;

pub use catalog::{Catalog, Gap, Resource};
pub use cause::{Advice, Cause, FinalizerWork, Refusal};
pub use check::{Checkup, Finding, Problem, check};
pub use cluster_flags::ClusterFlags;
pub use coracle_ownership::Propagation;
pub use dependents::Tie;
pub use dependents::overlap::overlap_warnings;
pub use fields::{Fields, Line, Manager, SecretValues, fields};
pub use history::{Change, History, Revision, history};
pub use model::{Id, Lookup, Model, Object};
pub use preview::{Breakage, Consequence, Effect, Fate, Preview, preview};
pub use readiness::Readiness;
pub use reaping::{Reaping, reaping};
pub use references::{Part, Reference, is_spent, references};
pub use release::{LeftBehind, Release, Uninstall, uninstall};
pub use remote::{Detail, Error, Listing, Live, Named, Progress, Reaped, Record, Source};
pub use tree::{BrokenReference, Node, Tree, tree};
pub use unready::{Diagnosis, diagnose};
pub use why::{Hold, Link, Probe, Probes, Root, Why, causes, why};

/// The most levels of owners that a tree or a chain follows, which keeps their recursion within a thread's stack.
const DEEPEST: usize = 200;
