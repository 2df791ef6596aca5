//! A small file beside the database that names a revision which the database has reached.
//!
//! After a crash, redb takes a damaged last commit for one that was cut off, and goes back to the one before. This file
//! tells the two apart. It is written after each fsync and never synced itself, so it may lag, but is never ahead.

use std::fs::File;
use std::io::{self, Seek as _, Write as _};
use std::path::{Path, PathBuf};

pub(super) struct RevisionFile(File);

pub(super) fn beside(database: &Path) -> PathBuf {
    database.with_extension("revision")
}

/// Of one length, so that it is rewritten in place, and with the number twice, so that damage shows.
fn line(revision: u64) -> String {
    format!("format 1 revision {revision:020} {revision:020}\n")
}

/// `None` if the file is missing or damaged, which proves nothing about the database.
pub(super) fn revision(database: &Path) -> Option<u64> {
    let text = std::fs::read_to_string(beside(database)).ok()?;
    text.split(' ').nth(3)?.parse().ok().filter(|revision| line(*revision) == text)
}

impl RevisionFile {
    pub fn create(database: &Path, revision: u64) -> io::Result<RevisionFile> {
        let mut revision_file = RevisionFile(super::data_file::create_private(&beside(database))?);
        revision_file.record(revision);
        Ok(revision_file)
    }

    /// A failure only leaves it lagging.
    pub fn record(&mut self, revision: u64) {
        let _ = self.0.rewind().and_then(|()| self.0.write_all(line(revision).as_bytes()));
    }
}
