//! Tests of the ownership commands that run against any cluster: Coracle in `cargo test`, and upstream in interop.
//!
//! Start at `stage.rs`, which runs the binary against a cluster, and `commands.rs` for the simplest scenarios.
//!
//! Each works in a namespace of its own, and leaves things behind: give them a throw-away cluster with no nodes.

pub mod commands;
pub mod habits;
pub mod objects;
pub mod reap;
pub mod records;
mod stage;
pub mod trials;
pub mod why;

pub use stage::{PATIENCE, Room, Stage};
