//! Format 1 of the database file.
//!
//! Table `meta` holds `format` and `revision`, the last one given out, and may hold `encryption`, the fingerprint of
//! the codec that the file was made with. Table `objects` maps `resource.group/namespace/name` to the object's
//! revision (eight bytes, big-endian) and what the codec makes of it.

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, TableError, WriteTransaction};

use crate::loader::Loader;
use crate::{Codec, Entry, OpenError, Snapshot, codec};

const FORMAT: u64 = 1;
pub(super) const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
const OBJECTS: TableDefinition<&str, &[u8]> = TableDefinition::new("objects");
/// Reads are served from the replica, so the cache need only hold the paths that writes take.
const CACHE_BYTES: usize = 4 << 20;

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
    if found != FORMAT {
        return Err(OpenError::Format { found, supported: FORMAT });
    }
    let mut is_outdated = number("encryption")?.unwrap_or_default() != codec.fingerprint();
    let (mut loader, mut entries) = (Loader::new(codec), Vec::new());
    let objects = transaction.open_table(OBJECTS).map_err(OpenError::from_redb)?;
    for row in objects.iter().map_err(OpenError::from_redb)? {
        let (path, bytes) = row.map_err(OpenError::from_redb)?;
        let cut_short = || OpenError::Damaged(format!("{:?} is cut short", path.value()));
        let (revision, bytes) = bytes.value().split_first_chunk().ok_or_else(cut_short)?;
        let entry = loader.load(path.value(), u64::from_be_bytes(*revision), bytes).map_err(OpenError::Unreadable)?;
        is_outdated |= codec.is_outdated(&entry.resource, bytes);
        entries.push(entry);
    }
    Ok((Snapshot { revision: required("revision")?, entries: entries.into() }, is_outdated))
}

/// Writes records with their revisions, in one transaction that ends with an fsync.
pub(super) fn write<'a>(
    database: &Database,
    records: impl Iterator<Item = (&'a Record, u64)>,
    last_revision: u64,
) -> Result<(), redb::Error> {
    commit(database.begin_write()?, records, last_revision)
}

/// The first write to a file.
pub(super) fn fill(database: &Database, snapshot: &Snapshot, codec: &Codec) -> Result<(), OpenError> {
    let mut records = Vec::new();
    for Entry { resource, key, object } in &*snapshot.entries {
        let bytes = codec.encode(resource, key, &object.value).map_err(OpenError::unreadable)?;
        records.push((Record { path: codec::path(resource, key), bytes: Some(bytes) }, object.revision));
    }
    let write = || {
        let transaction = database.begin_write()?;
        transaction.open_table(META)?.insert("encryption", codec.fingerprint())?;
        commit(transaction, records.iter().map(|(record, revision)| (record, *revision)), snapshot.revision)
    };
    write().map_err(OpenError::from_redb)
}

fn commit<'a>(
    transaction: WriteTransaction,
    records: impl Iterator<Item = (&'a Record, u64)>,
    last_revision: u64,
) -> Result<(), redb::Error> {
    {
        let mut objects = transaction.open_table(OBJECTS)?;
        for (Record { path, bytes }, revision) in records {
            match bytes {
                Some(bytes) => {
                    objects.insert(path.as_str(), [&revision.to_be_bytes(), &bytes[..]].concat().as_slice())?
                }
                None => objects.remove(path.as_str())?,
            };
        }
        let mut meta = transaction.open_table(META)?;
        meta.insert("format", FORMAT)?;
        meta.insert("revision", last_revision)?;
    }
    Ok(transaction.commit()?)
}
