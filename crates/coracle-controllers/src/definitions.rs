//! The controllers of CustomResourceDefinitions. They are part of the API server, and always run.

pub mod cleanup;
pub mod naming;
