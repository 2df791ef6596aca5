//! Format 2 of the database file. Format 1 is the same without the journal, and becomes format 2 at its next write.
//!
//! Table `meta` holds `format` and `revision`, the last one given out unless the journal has a later one, and may hold
//! `encryption`, the fingerprint of the codec that the file was made with. Table `objects` maps
//! `resource.group/namespace/name` to the object's revision (eight bytes, big-endian) and what the codec makes of it.
//! The [journal](super::journal) overrides it.

use std::collections::BTreeMap;

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, TableError};

use super::journal::{Journal, Written};
use crate::loader::{Stored, load_all};
use crate::replica::Replica;
use crate::{Codec, Entry, OpenError, Snapshot, codec};

const FORMAT: u64 = 2;
pub(super) const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
pub(super) const OBJECTS: TableDefinition<&str, &[u8]> = TableDefinition::new("objects");
/// Reads are served from the replica, so the cache need only hold the paths that writes take.
const CACHE_BYTES: usize = 4 << 20;
const LOADED_AT_ONCE: usize = 8192;

/// A write, encoded before its revision is known.
pub(super) struct Record {
    pub path: String,
    /// `None` removes the object.
    pub bytes: Option<Vec<u8>>,
}

pub(super) fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

/// What the file holds, and whether any of it may be under other keys than the codec writes with.
pub(super) fn load(database: &Database, codec: &Codec) -> Result<(Snapshot, bool), OpenError> {
    let transaction = database.begin_read().map_err(OpenError::from_redb)?;
    let meta = match transaction.open_table(META) {
        Err(TableError::TableDoesNotExist(_)) if transaction.list_tables().is_ok_and(|all| all.count() == 0) => {
            return Ok((Snapshot::empty(), codec.fingerprint() != 0));
        }
        opened => opened.map_err(OpenError::from_redb)?,
    };
    let number = |name: &str| Ok(meta.get(name).map_err(OpenError::from_redb)?.map(|found| found.value()));
    let required = |name: &str| number(name)?.ok_or_else(|| OpenError::Damaged(format!("its {name} is missing")));
    let found = required("format")?;
    if !(1..=FORMAT).contains(&found) {
        return Err(OpenError::Format { found, supported: FORMAT });
    }
    let mut is_outdated = number("encryption")?.unwrap_or_default() != codec.fingerprint();
    let (mut revision, mut latest) = (required("revision")?, BTreeMap::new());
    Journal::read(&transaction, |written| {
        revision = revision.max(written.revision);
        latest.insert(written.path.to_owned(), written.bytes.map(|bytes| (written.revision, bytes.to_vec())));
    })?;

    let objects = transaction.open_table(OBJECTS).map_err(OpenError::from_redb)?;
    let (mut folded, mut entries) = (objects.iter().map_err(OpenError::from_redb)?, Vec::new());
    loop {
        let mut rows = BTreeMap::new();
        for row in folded.by_ref().take(LOADED_AT_ONCE) {
            let (path, bytes) = row.map_err(OpenError::from_redb)?;
            let cut_short = || OpenError::Damaged(format!("{:?} is cut short", path.value()));
            let (revision, bytes) = bytes.value().split_first_chunk().ok_or_else(cut_short)?;
            rows.insert(path.value().to_owned(), Some((u64::from_be_bytes(*revision), bytes.to_vec())));
        }
        let last = rows.keys().next_back().cloned();
        while let Some(next) = latest.first_entry().filter(|next| last.as_ref().is_none_or(|last| next.key() <= last)) {
            rows.extend([next.remove_entry()]);
        }
        let present = |(path, row): (_, Option<(_, Vec<u8>)>)| {
            row.map(|(revision, bytes)| Stored { path, revision, bytes: bytes.into() })
        };
        let rows: Vec<_> = rows.into_iter().filter_map(present).collect();
        let loaded = load_all(&rows, codec).map_err(OpenError::Unreadable)?;
        is_outdated |= loaded.iter().zip(&rows).any(|(entry, row)| codec.is_outdated(&entry.resource, &row.bytes));
        entries.extend(loaded);
        if last.is_none() {
            return Ok((Snapshot { revision, entries: entries.into() }, is_outdated));
        }
    }
}

pub(super) fn object_row(revision: u64, bytes: &[u8]) -> Vec<u8> {
    [&revision.to_be_bytes(), bytes].concat()
}

/// The first write to a file.
pub(super) fn fill(database: &Database, snapshot: &Snapshot, codec: &Codec) -> Result<(), OpenError> {
    let mut rows = Vec::new();
    for Entry { resource, key, object } in &*snapshot.entries {
        let bytes = codec.encode(resource, key, &object.value).map_err(OpenError::unreadable)?;
        rows.push((codec::path(resource, key), object_row(object.revision, &bytes)));
    }
    let write = || -> Result<(), redb::Error> {
        let transaction = database.begin_write()?;
        let mut objects = transaction.open_table(OBJECTS)?;
        rows.iter().try_for_each(|(path, row)| objects.insert(path.as_str(), row.as_slice()).map(drop))?;
        drop(objects);
        transaction.open_table(META)?.insert("encryption", codec.fingerprint())?;
        stamp(&transaction, snapshot.revision)?;
        Ok(transaction.commit()?)
    };
    write().map_err(OpenError::from_redb)
}

fn stamp(transaction: &redb::WriteTransaction, revision: u64) -> Result<(), redb::Error> {
    let mut meta = transaction.open_table(META)?;
    meta.insert("format", FORMAT)?;
    meta.insert("revision", revision)?;
    Ok(())
}

/// A database that is being written to.
pub(super) struct Appender {
    database: Database,
    journal: Journal,
    is_stamped: bool,
    defers_syncs: bool,
}

impl Appender {
    pub fn new(database: Database) -> Result<Appender, OpenError> {
        let journal = Journal::read(&database.begin_read().map_err(OpenError::from_redb)?, |_| {})?;
        Ok(Appender { database, journal, is_stamped: false, defers_syncs: false })
    }

    pub fn is_synced(&self) -> bool {
        !self.defers_syncs
    }

    pub fn defer_syncs(&mut self, defers: bool) -> Result<(), redb::Error> {
        self.defers_syncs = defers;
        // A durable commit makes those before it durable too.
        if defers { Ok(()) } else { Ok(self.database.begin_write()?.commit()?) }
    }

    /// Writes records with their revisions, in one transaction that ends with an fsync unless those are deferred.
    /// The replica has every earlier write.
    pub fn write<'a>(
        &mut self,
        records: impl Iterator<Item = (&'a Record, u64)>,
        last_revision: u64,
        replica: &Replica,
    ) -> Result<(), redb::Error> {
        let mut transaction = self.database.begin_write()?;
        if self.defers_syncs {
            transaction.set_durability(redb::Durability::None)?;
        }
        let appended = self.journal.append(&transaction, records)?;
        if self.journal.is_too_long(replica.len()) {
            let is_replaced = |written: &Written| {
                let live = codec::parse_path(written.path).and_then(|(of, key)| replica.collection(&of).get(&key));
                written.revision <= replica.revision() && live.is_none_or(|live| live.revision != written.revision)
            };
            self.journal.fold(&transaction, appended, is_replaced)?;
            self.is_stamped = false;
        }
        if !std::mem::replace(&mut self.is_stamped, true) {
            stamp(&transaction, last_revision)?;
        }
        Ok(transaction.commit()?)
    }
}
