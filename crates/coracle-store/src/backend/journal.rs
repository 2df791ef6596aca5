//! The latest writes, in the order in which they were made.
//!
//! Putting an object in its place rewrites several pages, and most objects are soon written again. So a commit only
//! appends to table `journal`, and the oldest rows are later folded into `objects`, without the records that newer
//! ones have replaced.
//!
//! A row is keyed by its first revision, and holds records: the revision (eight bytes), the lengths of the path and of
//! the stored bytes (four each; all ones for a removal), and those two. Numbers are big-endian.

use std::collections::BTreeMap;

use redb::{ReadTransaction, ReadableTable as _, TableDefinition, TableError, WriteTransaction};

use super::disk_format::{OBJECTS, Record, object_row};
use crate::OpenError;

const JOURNAL: TableDefinition<u64, &[u8]> = TableDefinition::new("journal");
const HEAD_BYTES: usize = 16;
const REMOVED: u32 = u32::MAX;
/// redb gives a row a power of two of pages.
const ROW_BYTES: usize = (32 << 10) - 64;
const LEAST_BYTES: usize = 256 << 10;
const BYTES_PER_OBJECT: usize = 16 << 10;
const MOST_BYTES: usize = 128 << 20;
/// Writers wait for a fold, so it is kept short.
const FOLD_BYTES: usize = 1 << 20;

/// How much the journal holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Journal {
    records: usize,
    bytes: usize,
}

pub(super) struct Written<'a> {
    pub path: &'a str,
    pub revision: u64,
    pub bytes: Option<&'a [u8]>,
}

fn parse(mut row: &[u8]) -> Option<Vec<Written<'_>>> {
    let mut records = Vec::new();
    while !row.is_empty() {
        let revision = u64::from_be_bytes(row.split_off(..8)?.try_into().ok()?);
        let mut length = || Some(u32::from_be_bytes(row.split_off(..4)?.try_into().ok()?));
        let (path, stored) = (length()?, length()?);
        let path = str::from_utf8(row.split_off(..path as usize)?).ok()?;
        let bytes = if stored == REMOVED { None } else { Some(row.split_off(..stored as usize)?) };
        records.push(Written { path, revision, bytes });
    }
    Some(records)
}

impl Journal {
    /// Shows each record, oldest first.
    pub fn read(transaction: &ReadTransaction, mut visit: impl FnMut(Written)) -> Result<Journal, OpenError> {
        let mut journal = Journal::default();
        let table = match transaction.open_table(JOURNAL) {
            Err(TableError::TableDoesNotExist(_)) => return Ok(journal),
            opened => opened.map_err(OpenError::from_redb)?,
        };
        for row in table.iter().map_err(OpenError::from_redb)? {
            let (_, row) = row.map_err(OpenError::from_redb)?;
            let records = parse(row.value()).ok_or_else(|| OpenError::Damaged("its journal is cut short".into()))?;
            journal = Journal { records: journal.records + records.len(), bytes: journal.bytes + row.value().len() };
            records.into_iter().for_each(&mut visit);
        }
        Ok(journal)
    }

    /// Returns the number of bytes.
    pub fn append<'a>(
        &mut self,
        transaction: &WriteTransaction,
        records: impl Iterator<Item = (&'a Record, u64)>,
    ) -> Result<usize, redb::Error> {
        let (mut table, mut records, before) = (transaction.open_table(JOURNAL)?, records.peekable(), self.bytes);
        let size = |record: &Record| HEAD_BYTES + record.path.len() + record.bytes.as_ref().map_or(0, Vec::len);
        let mut row = Vec::with_capacity(ROW_BYTES);
        while let Some(&(_, first)) = records.peek() {
            while let Some((Record { path, bytes }, revision)) =
                records.next_if(|(record, _)| row.is_empty() || row.len() + size(record) <= ROW_BYTES)
            {
                row.extend(revision.to_be_bytes());
                row.extend((path.len() as u32).to_be_bytes());
                row.extend(bytes.as_ref().map_or(REMOVED, |bytes| bytes.len() as u32).to_be_bytes());
                row.extend_from_slice(path.as_bytes());
                row.extend_from_slice(bytes.as_deref().unwrap_or_default());
                self.records += 1;
            }
            table.insert(first, row.as_slice())?;
            self.bytes += row.len();
            row.clear();
        }
        Ok(self.bytes - before)
    }

    /// Keeps the file in proportion to the objects.
    pub fn is_too_long(&self, objects: usize) -> bool {
        let is_mostly_stale = self.records > 2 * objects || self.bytes > BYTES_PER_OBJECT * objects;
        self.bytes > MOST_BYTES || (self.bytes > LEAST_BYTES && is_mostly_stale)
    }

    /// Folds more than was just `appended`. `is_replaced` tells whether a later record is about the same object.
    pub fn fold(
        &mut self,
        transaction: &WriteTransaction,
        appended: usize,
        is_replaced: impl Fn(&Written) -> bool,
    ) -> Result<(), redb::Error> {
        let (mut table, mut objects) = (transaction.open_table(JOURNAL)?, transaction.open_table(OBJECTS)?);
        let left = self.bytes.saturating_sub(FOLD_BYTES.min(self.bytes / 2).max(2 * appended));
        // In order of their paths, neighbours share their pages.
        let mut latest = BTreeMap::new();
        while self.bytes > left
            && let Some((_, row)) = table.pop_first()?
        {
            let records =
                parse(row.value()).ok_or_else(|| redb::Error::Corrupted("the journal is cut short".into()))?;
            *self = Journal { records: self.records - records.len(), bytes: self.bytes - row.value().len() };
            for written in records.iter().filter(|written| written.bytes.is_none() || !is_replaced(written)) {
                latest.insert(written.path.to_owned(), written.bytes.map(|bytes| object_row(written.revision, bytes)));
            }
        }
        for (path, row) in latest {
            match row {
                Some(row) => objects.insert(path.as_str(), row.as_slice())?,
                None => objects.remove(path.as_str())?,
            };
        }
        Ok(())
    }
}
