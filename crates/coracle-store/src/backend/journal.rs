//! Table `journal`: [rows](super::row) of writes, numbered in the order in which they were made.
//!
//! Reads come from memory, so the file needs no order by name, whose upkeep would cost several pages for each write.
//! Once most of the journal has been replaced, its oldest rows are dropped, and what still counts of them is appended
//! again. A removal is never kept, since whatever it removed has gone before it.

use redb::{ReadTransaction, ReadableTable as _, Table, TableDefinition, TableError, WriteTransaction};
use rustc_hash::{FxHashMap, FxHashSet};

use super::disk_format::CUT_SHORT;
use super::row::{self, Written};
use crate::OpenError;

const JOURNAL: TableDefinition<u64, &[u8]> = TableDefinition::new("journal");
/// Before compression.
const ROW_BYTES: usize = 128 << 10;
const SPARE_BYTES: usize = 128 << 10;
/// Writers wait while it is trimmed, so that is kept short.
const TRIM_BYTES: usize = 1 << 20;

/// What the table holds. Sizes are of records, before compression.
#[derive(Default)]
pub(super) struct Journal {
    latest: FxHashMap<Box<str>, Latest>,
    latest_bytes: usize,
    bytes: usize,
    next_row: u64,
}

#[derive(Clone, Copy)]
struct Latest {
    revision: u64,
    size: usize,
}

impl Journal {
    /// Shows the last record of each path, newest first.
    pub fn read(
        transaction: &ReadTransaction,
        mut visit: impl FnMut(Written) -> Result<(), OpenError>,
    ) -> Result<Journal, OpenError> {
        let (mut journal, mut removed) = (Journal::default(), FxHashSet::<Box<str>>::default());
        let table = match transaction.open_table(JOURNAL) {
            Err(TableError::TableDoesNotExist(_)) => return Ok(journal),
            opened => opened.map_err(OpenError::from_redb)?,
        };
        let damaged = || OpenError::Damaged(CUT_SHORT.into());
        for row in table.iter().map_err(OpenError::from_redb)?.rev() {
            let (number, row) = row.map_err(OpenError::from_redb)?;
            let records = row::unpack(row.value()).ok_or_else(damaged)?;
            journal.next_row = journal.next_row.max(number.value() + 1);
            journal.bytes += records.len();
            for written in row::parse(&records).ok_or_else(damaged)?.into_iter().rev() {
                if journal.latest.contains_key(written.path) || removed.contains(written.path) {
                    continue;
                }
                journal.note(written);
                removed.extend(written.bytes.is_none().then(|| written.path.into()));
                visit(written)?;
            }
        }
        Ok(journal)
    }

    fn note(&mut self, written: Written) {
        let latest = written.bytes.map(|_| Latest { revision: written.revision, size: written.size() });
        let replaced = match (latest, self.latest.get_mut(written.path)) {
            (Some(latest), Some(known)) => Some(std::mem::replace(known, latest)),
            (Some(latest), None) => self.latest.insert(written.path.into(), latest),
            (None, _) => self.latest.remove(written.path),
        };
        self.latest_bytes += latest.map_or(0, |latest| latest.size);
        self.latest_bytes -= replaced.map_or(0, |replaced| replaced.size);
    }

    /// Returns the number of bytes.
    pub fn append<'a>(
        &mut self,
        transaction: &WriteTransaction,
        records: impl Iterator<Item = Written<'a>>,
    ) -> Result<usize, redb::Error> {
        let (mut table, mut row, before) = (transaction.open_table(JOURNAL)?, Vec::new(), self.bytes);
        for written in records {
            self.note(written);
            self.add(&mut table, &mut row, written)?;
        }
        self.end_row(&mut table, &mut row)?;
        Ok(self.bytes - before)
    }

    /// Appends what still counts of `records`, and keeps the file in proportion to the objects.
    pub fn catch_up(&mut self, transaction: &WriteTransaction, records: &[Written]) -> Result<(), redb::Error> {
        let mut lasting = row::last_of_each_path(records);
        lasting.retain(|written| written.bytes.is_some() || self.latest.contains_key(written.path));
        let appended = self.append(transaction, lasting.into_iter())?;
        if self.bytes > 2 * self.latest_bytes + SPARE_BYTES {
            self.trim(transaction, appended)?;
        }
        Ok(())
    }

    /// Goes through more than was just `appended`.
    fn trim(&mut self, transaction: &WriteTransaction, appended: usize) -> Result<(), redb::Error> {
        let (mut table, mut kept) = (transaction.open_table(JOURNAL)?, Vec::new());
        let mut left = TRIM_BYTES.min(self.bytes / 2).max(2 * appended).min(self.bytes);
        let damaged = || redb::Error::Corrupted(CUT_SHORT.into());
        while left > 0 {
            let Some((_, oldest)) = table.pop_first()? else { break };
            let records = row::unpack(oldest.value()).ok_or_else(damaged)?.into_owned();
            drop(oldest);
            (left, self.bytes) = (left.saturating_sub(records.len()), self.bytes - records.len());
            for written in row::parse(&records).ok_or_else(damaged)? {
                if self.latest.get(written.path).is_some_and(|latest| latest.revision == written.revision) {
                    self.add(&mut table, &mut kept, written)?;
                }
            }
        }
        self.end_row(&mut table, &mut kept)
    }

    fn add(&mut self, table: &mut Table<u64, &[u8]>, row: &mut Vec<u8>, written: Written) -> Result<(), redb::Error> {
        if row.len() + written.size() > ROW_BYTES {
            self.end_row(table, row)?;
        }
        written.add_to(row);
        Ok(())
    }

    fn end_row(&mut self, table: &mut Table<u64, &[u8]>, row: &mut Vec<u8>) -> Result<(), redb::Error> {
        if !row.is_empty() {
            table.insert(self.next_row, &*row::pack(row))?;
            (self.next_row, self.bytes) = (self.next_row + 1, self.bytes + row.len());
            row.clear();
        }
        Ok(())
    }
}
