//! A database that is being written to.

use redb::Database;

use crate::backend::disk_format::META;
use crate::backend::journal::Journal;
use crate::backend::row::Written;

pub(super) struct Appender {
    database: Database,
    journal: Journal,
    defers_syncs: bool,
}

impl Appender {
    pub fn new(database: Database, journal: Journal) -> Appender {
        Appender { database, journal, defers_syncs: false }
    }

    pub fn is_synced(&self) -> bool {
        !self.defers_syncs
    }

    pub fn defer_syncs(&mut self, defers: bool) -> Result<(), redb::Error> {
        self.defers_syncs = defers;
        // A durable commit makes those before it durable too.
        if defers { Ok(()) } else { Ok(self.database.begin_write()?.commit()?) }
    }

    /// One transaction, which ends with an fsync unless those are deferred.
    pub fn write<'a>(
        &mut self,
        records: impl Iterator<Item = Written<'a>>,
        last_revision: u64,
    ) -> Result<(), redb::Error> {
        let mut transaction = self.database.begin_write()?;
        if self.defers_syncs {
            transaction.set_durability(redb::Durability::None)?;
        }
        let appended = self.journal.append(&transaction, records)?;
        if self.journal.is_too_long() {
            self.journal.trim(&transaction, appended)?;
            // The record that had it may have gone.
            transaction.open_table(META)?.insert("revision", last_revision)?;
        }
        Ok(transaction.commit()?)
    }
}
