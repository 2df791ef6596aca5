//! JSON in and out.

mod places;
mod read;
mod write;

pub use places::key_places;
pub use read::{JsonError, Parsed, documents, from_slice, parse};
pub use write::{to_pretty_vec, to_vec, write, write_entry, write_str};

/// The deepest nesting of lists and maps that the parser reads.
pub const MOST_LEVELS: usize = 127;
