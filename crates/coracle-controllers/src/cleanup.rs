//! The controllers that finish deletions.

pub mod collector;
pub mod namespaces;
pub mod pods;
pub mod protection;
mod sweeps;
