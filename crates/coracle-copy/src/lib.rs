//! Turns another cluster's objects into those of a Coracle cluster, with their UIDs, status and timestamps.
//!
//! A [`Dump`] holds the objects as they came: from lists of a running cluster, or through [`read`] from a file, a folder
//! or an archive. Start at [`Dump::to_copy`], which builds the store's snapshot directly, since the write path would
//! refuse given UIDs and run admission. The snapshot has an `Original` in it, which tells the rest of Coracle that it is a
//! copy, and what it merely lacks.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod copy;
mod dump;
mod file;
mod read;
mod refusals;
#[cfg(test)]
mod tests;

pub use copy::Copy;
pub use dump::{Context, Dump, Origin};
pub use file::OPENING;
pub use read::{ReadError, read, read_stream};
pub use refusals::{Refusal, refusals};
