//! A database that is being written to, through its write-ahead log.

use redb::Database;

use super::wal::{self, Wal};
use crate::backend::disk_format::{CUT_SHORT, META};
use crate::backend::journal::Journal;
use crate::backend::row::{self, Written};

pub(super) struct Appender {
    database: Database,
    journal: Journal,
    wal: Wal,
    /// The records that the database lacks.
    recent: Vec<u8>,
    defers_syncs: bool,
}

impl Appender {
    pub fn new(database: Database, journal: Journal, wal: Wal) -> Appender {
        Appender { database, journal, wal, recent: Vec::with_capacity(wal::MOST_BYTES), defers_syncs: false }
    }

    pub fn is_synced(&self) -> bool {
        !self.defers_syncs
    }

    /// Meanwhile nothing reaches the files.
    pub fn defer_syncs(&mut self, defers: bool) -> Result<(), redb::Error> {
        self.defers_syncs = defers;
        self.checkpoint(&[])
    }

    /// Whether writing records of this size would take a checkpoint.
    pub fn needs_checkpoint(&self, bytes: usize) -> bool {
        !self.defers_syncs && !self.wal.takes(bytes)
    }

    /// All or none of them, with one fsync unless those are deferred.
    pub fn write(&mut self, records: &[Written]) -> Result<(), redb::Error> {
        if self.needs_checkpoint(records.iter().map(Written::size).sum()) {
            return self.checkpoint(records);
        }
        let start = self.recent.len();
        records.iter().for_each(|written| written.add_to(&mut self.recent));
        if !self.defers_syncs {
            self.wal.append(&self.recent[start..])?;
        }
        Ok(())
    }

    /// Moves what the log holds into the database, followed by `more`.
    pub fn checkpoint(&mut self, more: &[Written]) -> Result<(), redb::Error> {
        let mut records = row::parse(&self.recent).ok_or_else(|| redb::Error::Corrupted(CUT_SHORT.into()))?;
        records.extend(more);
        let Some(last) = records.last() else { return Ok(()) };
        let transaction = self.database.begin_write()?;
        transaction.open_table(META)?.insert("revision", last.revision)?;
        self.journal.catch_up(&transaction, &records)?;
        transaction.commit()?;
        self.recent.clear();
        self.wal.rewind();
        Ok(())
    }
}
