//! A snapshot as it is handed out: the resources that are encrypted at rest stay so.

mod envelope;

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;

use crate::loader::{Stored, load_all};
use crate::{Codec, CodecError, Entry, Snapshot, codec};

/// What is inside the envelope.
#[derive(Message)]
struct Body {
    #[prost(uint64, tag = "1")]
    revision: u64,
    #[prost(bytes = "bytes", tag = "2")]
    attachment: Bytes,
    #[prost(message, repeated, tag = "3")]
    records: Vec<Stored>,
}

impl Stored {
    fn new(Entry { resource, key, object }: &Entry, codec: &Codec) -> Result<Stored, CodecError> {
        let bytes = codec.encode(resource, key, &object.value)?.into();
        Ok(Stored { path: codec::path(resource, key), revision: object.revision, bytes })
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Archive {
    plain: Snapshot,
    encrypted: Arc<[Stored]>,
}

impl Archive {
    /// What a file of any format starts with.
    pub const OPENING: &str = envelope::OPENING;

    pub fn seal(snapshot: &Snapshot, codec: &Codec) -> Result<Archive, CodecError> {
        let entries =
            |encrypted| snapshot.entries.iter().filter(move |entry| codec.encrypts(&entry.resource) == encrypted);
        Ok(Archive {
            plain: Snapshot { revision: snapshot.revision, entries: entries(false).cloned().collect() },
            encrypted: entries(true).map(|entry| Stored::new(entry, codec)).collect::<Result<_, _>>()?,
        })
    }

    /// Fails if the codec lacks a key.
    pub fn open(&self, codec: &Codec) -> Result<Snapshot, String> {
        if self.encrypted.is_empty() {
            return Ok(self.plain.clone());
        }
        let entries = self.plain.entries.iter().cloned().chain(load_all(&self.encrypted, codec)?).collect();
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
        let plain = self.plain.entries.iter().map(|entry| Stored::new(entry, &as_they_are));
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
        let plain = Snapshot { revision, entries: load_all(&plain, &Codec::default())?.into() };
        Ok((Archive { plain, encrypted: encrypted.into() }, attachment))
    }
}
