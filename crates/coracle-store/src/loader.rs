//! Reading stored objects back, from a database file or a snapshot.

use std::num::NonZero;

use bytes::Bytes;
use coracle_object::Value;
use prost::Message;

use crate::{Codec, Entry, Object, codec};

/// Less than this is parsed sooner than another thread is of use.
const BYTES_PER_THREAD: usize = 512 << 10;

/// An object as a backend or a snapshot holds it.
#[derive(Clone, Message)]
pub(crate) struct Stored {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(uint64, tag = "2")]
    pub revision: u64,
    /// As the codec writes them.
    #[prost(bytes = "bytes", tag = "3")]
    pub bytes: Bytes,
}

pub(crate) struct Loader<'a> {
    codec: &'a Codec,
    neighbour: Value,
}

impl Loader<'_> {
    pub fn new(codec: &Codec) -> Loader<'_> {
        Loader { codec, neighbour: Value::Null }
    }

    pub fn load(&mut self, path: &str, revision: u64, bytes: &[u8]) -> Result<Entry, String> {
        let (resource, key) = codec::parse_path(path).ok_or_else(|| format!("{path:?} names no object"))?;
        let mut value = self.codec.decode(&resource, &key, bytes).map_err(|error| error.to_string())?;
        // Replicas sort next to each other, so this restores the sharing that they had when written.
        value.share_with(&self.neighbour);
        let object = Object::at_revision(value, revision);
        self.neighbour = object.value.clone();
        Ok(Entry { resource, key, object })
    }
}

/// Parsing is nearly all that a start from a file costs, so a large one is shared among the cores.
pub(crate) fn load_all(records: &[Stored], codec: &Codec) -> Result<Vec<Entry>, String> {
    let total: usize = records.iter().map(|record| record.bytes.len()).sum();
    let share = BYTES_PER_THREAD.max(total / std::thread::available_parallelism().map_or(1, NonZero::get) + 1);
    let mut taken = 0;
    let mut parts = records.split_inclusive(|record| {
        let before = taken / share;
        taken += record.bytes.len();
        taken / share > before
    });
    let load = |part: &[Stored]| -> Result<Vec<Entry>, String> {
        let mut loader = Loader::new(codec);
        part.iter().map(|record| loader.load(&record.path, record.revision, &record.bytes)).collect()
    };
    std::thread::scope(|scope| {
        let first = parts.next().unwrap_or_default();
        let others: Vec<_> = parts.map(|part| scope.spawn(move || load(part))).collect();
        let mut entries = load(first)?;
        for other in others {
            entries.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(entries)
    })
}
