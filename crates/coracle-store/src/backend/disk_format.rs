//! Format 1 of the database file.
//!
//! Table `meta` holds `format` and `revision`, the last one given out. Table `objects` maps
//! `resource.group/namespace/name` to the object's revision (eight bytes, big-endian) and its JSON,
//! which has no resourceVersion.

use std::path::Path;

use coracle_object::{GroupResource, Key, Value, json};
use redb::{Database, DatabaseError, ReadableDatabase, ReadableTable, TableDefinition, TableError};

use crate::replica::Replica;
use crate::{Object, OpenError};

const FORMAT: u64 = 1;
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
const OBJECTS: TableDefinition<&str, &[u8]> = TableDefinition::new("objects");
const REVISION_BYTES: usize = 8;
/// Reads are served from the replica, so the cache need only hold the paths that writes take.
const CACHE_BYTES: usize = 4 << 20;

/// A write, encoded before its revision is known.
pub(super) struct Record {
    pub path: String,
    bytes: Option<Vec<u8>>,
}

impl Record {
    pub fn new(resource: &GroupResource, key: &Key, value: Option<&Value>) -> Record {
        let bytes = value.cloned().map(|mut value| {
            value.set_at("metadata.resourceVersion", Value::Null);
            let mut bytes = Vec::with_capacity(4096);
            bytes.resize(REVISION_BYTES, 0);
            json::write(&mut bytes, &value);
            bytes
        });
        Record { path: format!("{resource}/{key}"), bytes }
    }
}

fn unreadable(error: impl ToString) -> OpenError {
    OpenError::Unreadable(error.to_string())
}

pub(super) fn open(path: &Path) -> Result<(Database, Replica), OpenError> {
    let database = Database::builder().set_cache_size(CACHE_BYTES).create(path).map_err(|error| match error {
        DatabaseError::DatabaseAlreadyOpen => OpenError::Locked,
        other => unreadable(other),
    })?;
    let replica = load(&database)?;
    Ok((database, replica))
}

fn load(database: &Database) -> Result<Replica, OpenError> {
    let transaction = database.begin_read().map_err(unreadable)?;
    let meta = match transaction.open_table(META) {
        Err(TableError::TableDoesNotExist(_)) => return Ok(Replica::new(Replica::EMPTY_REVISION)),
        opened => opened.map_err(unreadable)?,
    };
    let number = |name: &str| {
        let found = meta.get(name).map_err(unreadable)?;
        found.map(|found| found.value()).ok_or_else(|| unreadable(format!("its {name} is missing")))
    };
    let found = number("format")?;
    if found != FORMAT {
        return Err(OpenError::Format { found, supported: FORMAT });
    }
    let replica = Replica::new(number("revision")?);
    let objects = transaction.open_table(OBJECTS).map_err(unreadable)?;
    let mut neighbour = Value::Null;
    for entry in objects.iter().map_err(unreadable)? {
        let (path, bytes) = entry.map_err(unreadable)?;
        let damaged = |why: &dyn std::fmt::Display| unreadable(format!("{:?} is damaged: {why}", path.value()));
        let (resource, key) = path.value().split_once('/').ok_or_else(|| damaged(&"it names no object"))?;
        let (revision, text) = bytes.value().split_first_chunk().ok_or_else(|| damaged(&"it is cut short"))?;
        let mut value = json::from_slice(text).map_err(|error| damaged(&error))?;
        // Replicas sort next to each other, so this restores the sharing that they had when written.
        value.share_with(&neighbour);
        let object = Object::at_revision(value, u64::from_be_bytes(*revision));
        neighbour = object.value.clone();
        replica.collection(&GroupResource::parse(resource)).state.write().objects.insert(Key::parse(key), object);
    }
    Ok(replica)
}

/// Writes records with their revisions, in one transaction that ends with an fsync.
pub(super) fn write<'a>(
    database: &Database,
    records: impl Iterator<Item = (&'a mut Record, u64)>,
    last_revision: u64,
) -> Result<(), redb::Error> {
    let transaction = database.begin_write()?;
    {
        let mut objects = transaction.open_table(OBJECTS)?;
        for (Record { path, bytes }, revision) in records {
            match bytes {
                Some(bytes) => {
                    bytes[..REVISION_BYTES].copy_from_slice(&revision.to_be_bytes());
                    objects.insert(path.as_str(), bytes.as_slice())?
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
