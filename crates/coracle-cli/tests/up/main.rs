//! `coracle up`, run as a user runs it.

mod access;
mod controls;
mod durability;
mod envtest;
mod harness;
mod joining;
mod manifests;
mod process;
mod records;
mod running;
mod settings;
mod starting;
mod transport;
