//! A snapshot as it is handed out: the resources that are encrypted at rest stay so.

mod envelope;

use std::num::NonZero;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;

use crate::loader::Loader;
use crate::{Codec, CodecError, Entry, Snapshot, codec};

/// Less than this is parsed sooner than another thread is of use.
const BYTES_PER_THREAD: usize = 512 << 10;

/// What is inside the envelope.
#[derive(Message)]
struct Body {
    #[prost(uint64, tag = "1")]
    revision: u64,
    #[prost(bytes = "bytes", tag = "2")]
    attachment: Bytes,
    #[prost(message, repeated, tag = "3")]
    records: Vec<Record>,
}

#[derive(Clone, Message)]
struct Record {
    #[prost(string, tag = "1")]
    path: String,
    #[prost(uint64, tag = "2")]
    revision: u64,
    /// As the codec writes them.
    #[prost(bytes = "bytes", tag = "3")]
    bytes: Bytes,
}

impl Record {
    fn new(Entry { resource, key, object }: &Entry, codec: &Codec) -> Result<Record, CodecError> {
        let bytes = codec.encode(resource, key, &object.value)?.into();
        Ok(Record { path: codec::path(resource, key), revision: object.revision, bytes })
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Archive {
    plain: Snapshot,
    encrypted: Arc<[Record]>,
}

impl Archive {
    pub fn seal(snapshot: &Snapshot, codec: &Codec) -> Result<Archive, CodecError> {
        let entries =
            |encrypted| snapshot.entries.iter().filter(move |entry| codec.encrypts(&entry.resource) == encrypted);
        Ok(Archive {
            plain: Snapshot { revision: snapshot.revision, entries: entries(false).cloned().collect() },
            encrypted: entries(true).map(|entry| Record::new(entry, codec)).collect::<Result<_, _>>()?,
        })
    }

    /// Fails if the codec lacks a key.
    pub fn open(&self, codec: &Codec) -> Result<Snapshot, String> {
        if self.encrypted.is_empty() {
            return Ok(self.plain.clone());
        }
        let entries = self.plain.entries.iter().cloned().chain(load(&self.encrypted, codec)?).collect();
        Ok(Snapshot { revision: self.plain.revision, entries })
    }

    pub fn revision(&self) -> u64 {
        self.plain.revision
    }

    pub fn object_count(&self) -> usize {
        self.plain.entries.len() + self.encrypted.len()
    }

    /// The attachment is the caller's own, and comes back from [`Archive::from_bytes`].
    pub fn to_bytes(&self, attachment: Bytes) -> Result<Vec<u8>, CodecError> {
        let as_they_are = Codec::default();
        let plain = self.plain.entries.iter().map(|entry| Record::new(entry, &as_they_are));
        let records = plain.chain(self.encrypted.iter().cloned().map(Ok)).collect::<Result<_, _>>()?;
        Ok(envelope::wrap(&Body { revision: self.plain.revision, attachment, records }))
    }

    pub fn from_bytes(bytes: Bytes) -> Result<(Archive, Bytes), String> {
        let body = Body::decode(bytes.slice_ref(envelope::unwrap(&bytes)?));
        let Body { revision, attachment, records } = body.map_err(|error| format!("it is damaged: {error}"))?;
        // Clients read a revision as a signed number, and it needs room to grow.
        if revision > 1 << 62 || records.iter().any(|record| record.revision > revision) {
            return Err("it is damaged: its revisions are out of range".to_owned());
        }
        let (mut encrypted, plain): (Vec<_>, _) =
            records.into_iter().partition(|record| codec::is_encrypted(&record.bytes));
        // A slice would keep the whole file in memory.
        encrypted.iter_mut().for_each(|record| record.bytes = Bytes::copy_from_slice(&record.bytes));
        let plain = Snapshot { revision, entries: load(&plain, &Codec::default())?.into() };
        Ok((Archive { plain, encrypted: encrypted.into() }, attachment))
    }
}

/// Parsing is nearly all that a start from a file costs, so a large one is shared among the cores.
fn load(records: &[Record], codec: &Codec) -> Result<Vec<Entry>, String> {
    let total: usize = records.iter().map(|record| record.bytes.len()).sum();
    let share = BYTES_PER_THREAD.max(total / std::thread::available_parallelism().map_or(1, NonZero::get) + 1);
    let mut taken = 0;
    let mut parts = records.split_inclusive(|record| {
        let before = taken / share;
        taken += record.bytes.len();
        taken / share > before
    });
    let load = |part: &[Record]| -> Result<Vec<Entry>, String> {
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
