//! Format 4 of the database file.
//!
//! Table `meta` holds `format`; `revision`, the last one given out before those in the [write-ahead log](super::disk::wal);
//! `salt`, which that log's checksums include; and perhaps `encryption`, the fingerprint of the codec that the file was
//! made with. A record's path is `resource.group/namespace/name`, and its bytes are what the codec makes of the object.
//!
//! Format 3 has no log and no salt, and its [journal](super::journal) may have a later revision than `meta`.

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, TableError, WriteTransaction};
use rustc_hash::FxHashSet;

use super::disk::wal;
use super::journal::Journal;
use super::row::{self, Written};
use crate::loader::{Stored, load_all};
use crate::{Codec, Entry, OpenError, Snapshot, codec};

const FORMAT: u64 = 4;
const OLDEST_FORMAT: u64 = 3;
pub(super) const CUT_SHORT: &str = "its journal is cut short";
pub(super) const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
/// Reads are served from the replica, so the cache need only hold the journal's two ends.
const CACHE_BYTES: usize = 2 << 20;
const LOADED_BYTES_AT_ONCE: usize = 96 << 20;
const FILLED_AT_ONCE: usize = 1024;

/// A write, encoded before its revision is known.
pub(super) struct Record {
    pub path: String,
    /// `None` removes the object.
    pub bytes: Option<Vec<u8>>,
}

impl Record {
    pub fn at(&self, revision: u64) -> Written<'_> {
        Written { path: &self.path, revision, bytes: self.bytes.as_deref() }
    }
}

pub(super) fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

/// What a file that is not made anew goes on from.
pub(super) struct Resumed {
    journal: Journal,
    /// The records in the write-ahead log.
    recent: Vec<u8>,
}

/// What the file and its `log` hold, and what to go on from unless it has to be made anew because any of it may be under other keys than
/// the codec writes with.
pub(super) fn load(database: &Database, log: &[u8], codec: &Codec) -> Result<(Snapshot, Option<Resumed>), OpenError> {
    let transaction = database.begin_read().map_err(OpenError::from_redb)?;
    let meta = match transaction.open_table(META) {
        Err(TableError::TableDoesNotExist(_)) if transaction.list_tables().is_ok_and(|all| all.count() == 0) => {
            return Ok((Snapshot::empty(), None));
        }
        opened => opened.map_err(OpenError::from_redb)?,
    };
    let number = |name: &str| Ok(meta.get(name).map_err(OpenError::from_redb)?.map(|found| found.value()));
    let required = |name: &str| number(name)?.ok_or_else(|| OpenError::Damaged(format!("its {name} is missing")));
    let found = required("format")?;
    if !(OLDEST_FORMAT..=FORMAT).contains(&found) {
        return Err(OpenError::Format { found, supported: FORMAT });
    }
    let is_outdated = number("encryption")?.unwrap_or_default() != codec.fingerprint();
    let mut gathered = Gathered { codec, waiting: Vec::new(), waiting_bytes: 0, entries: Vec::new(), is_outdated };
    let mut revision = required("revision")?;
    let replayed = number("salt")?.map(|salt| wal::replay(log, salt, revision)).unwrap_or_default();
    let (mut recent, mut replaced) = (Vec::new(), FxHashSet::default());
    for written in row::last_of_each_path(&replayed) {
        revision = written.revision;
        replaced.insert(written.path);
        written.add_to(&mut recent);
        gathered.add(written)?;
    }
    let journal = Journal::read(&transaction, |written| {
        revision = revision.max(written.revision);
        if replaced.contains(written.path) { Ok(()) } else { gathered.add(written) }
    })?;
    gathered.parse()?;
    let Gathered { mut entries, is_outdated, .. } = gathered;
    entries.sort_by(|one, other| (&one.resource, &one.key).cmp(&(&other.resource, &other.key)));
    Ok((Snapshot { revision, entries: entries.into() }, Some(Resumed { journal, recent }).filter(|_| !is_outdated)))
}

/// Records wait to be parsed together and in order of name, so that replicas are neighbours.
struct Gathered<'a> {
    codec: &'a Codec,
    waiting: Vec<Stored>,
    waiting_bytes: usize,
    entries: Vec<Entry>,
    is_outdated: bool,
}

impl Gathered<'_> {
    fn add(&mut self, written: Written) -> Result<(), OpenError> {
        let Written { path, revision, bytes: Some(bytes) } = written else { return Ok(()) };
        self.waiting.push(Stored { path: path.to_owned(), revision, bytes: bytes.to_vec().into() });
        self.waiting_bytes += bytes.len();
        if self.waiting_bytes < LOADED_BYTES_AT_ONCE { Ok(()) } else { self.parse() }
    }

    fn parse(&mut self) -> Result<(), OpenError> {
        self.waiting.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        let loaded = load_all(&self.waiting, self.codec).map_err(OpenError::Unreadable)?;
        for (entry, stored) in loaded.into_iter().zip(self.waiting.drain(..)) {
            self.is_outdated |= self.codec.is_outdated(&entry.resource, &stored.bytes);
            self.entries.push(entry);
        }
        self.waiting_bytes = 0;
        Ok(())
    }
}

/// The first write to a file.
pub(super) fn fill(database: &Database, snapshot: &Snapshot, codec: &Codec, salt: u64) -> Result<Journal, OpenError> {
    let (transaction, mut journal) = (database.begin_write().map_err(OpenError::from_redb)?, Journal::default());
    let encode = |Entry { resource, key, object }: &Entry| {
        let bytes = codec.encode(resource, key, &object.value).map_err(OpenError::unreadable)?;
        Ok((Record { path: codec::path(resource, key), bytes: Some(bytes) }, object.revision))
    };
    for entries in snapshot.entries.chunks(FILLED_AT_ONCE) {
        let records = entries.iter().map(encode).collect::<Result<Vec<_>, OpenError>>()?;
        let records = records.iter().map(|(record, revision)| record.at(*revision));
        journal.append(&transaction, records).map_err(OpenError::from_redb)?;
    }
    begin_log(transaction, snapshot, codec, salt).map(|()| journal).map_err(OpenError::from_redb)
}

/// The first write to a file that was opened again, which holds `snapshot` with its log. The log is then obsolete.
pub(super) fn resume(
    database: &Database,
    Resumed { mut journal, recent }: Resumed,
    snapshot: &Snapshot,
    codec: &Codec,
    salt: u64,
) -> Result<Journal, redb::Error> {
    let transaction = database.begin_write()?;
    journal.catch_up(&transaction, &row::parse(&recent).ok_or_else(|| redb::Error::Corrupted(CUT_SHORT.into()))?)?;
    begin_log(transaction, snapshot, codec, salt).map(|()| journal)
}

fn begin_log(transaction: WriteTransaction, snapshot: &Snapshot, codec: &Codec, salt: u64) -> Result<(), redb::Error> {
    let mut meta = transaction.open_table(META)?;
    meta.insert("format", FORMAT)?;
    meta.insert("encryption", codec.fingerprint())?;
    meta.insert("revision", snapshot.revision)?;
    meta.insert("salt", salt)?;
    drop(meta);
    Ok(transaction.commit()?)
}
