//! `coracle up`, run as a user runs it.

mod access;
mod durability;
mod manifests;
mod process;
mod records;
mod starting;
mod transport;
