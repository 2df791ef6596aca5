//! JSON in and out.

mod read;
mod write;

pub use read::{JsonError, Parsed, from_slice, parse};
pub use write::{to_pretty_vec, to_vec, write, write_str};
