//! The controllers of CustomResourceDefinitions. They are part of the API server, and always run.

pub mod finalizer;
pub mod naming;
