//! A snapshot as it is handed out: the resources that are encrypted at rest stay so.

mod envelope;

use std::iter::once;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;

use crate::codec::Nonce;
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
    fn new(
        Entry { resource, key, object }: &Entry,
        codec: &Codec,
        nonce: Option<&Nonce>,
    ) -> Result<Stored, CodecError> {
        let bytes = codec.encode_with(resource, key, &object.value, nonce)?.into();
        Ok(Stored { path: codec::path(resource, key), revision: object.revision, bytes })
    }
}

/// An object that is only ever handed out encrypted.
enum Sealed {
    /// From a file.
    Read(Stored),
    /// From a running store, whose tree it shares. It is encrypted to the same bytes each time.
    Live(Entry, Codec, Option<Nonce>),
}

impl Sealed {
    fn record(&self) -> Result<Stored, CodecError> {
        match self {
            Sealed::Read(record) => Ok(record.clone()),
            Sealed::Live(entry, codec, nonce) => Stored::new(entry, codec, nonce.as_ref()),
        }
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Archive {
    plain: Snapshot,
    encrypted: Arc<[Sealed]>,
}

impl Archive {
    /// What a file of any format starts with.
    pub const OPENING: &str = envelope::OPENING;

    pub fn seal(snapshot: &Snapshot, codec: &Codec) -> Result<Archive, CodecError> {
        let entries =
            |encrypted| snapshot.entries.iter().filter(move |entry| codec.encrypts(&entry.resource) == encrypted);
        let seal = |entry: &Entry| {
            let nonce = codec.nonce_for(&entry.resource, &entry.key);
            nonce.map(|nonce| Sealed::Live(entry.clone(), codec.clone(), nonce))
        };
        Ok(Archive {
            plain: Snapshot { revision: snapshot.revision, entries: entries(false).cloned().collect() },
            encrypted: entries(true).map(seal).collect::<Result<_, _>>()?,
        })
    }

    /// Fails if the codec lacks a key.
    pub fn open(&self, codec: &Codec) -> Result<Snapshot, String> {
        if self.encrypted.is_empty() {
            return Ok(self.plain.clone());
        }
        let records: Result<Vec<_>, _> = self.encrypted.iter().map(Sealed::record).collect();
        let records = records.map_err(|error| error.to_string())?;
        let entries = self.plain.entries.iter().cloned().chain(load_all(&records, codec)?).collect();
        Ok(Snapshot { revision: self.plain.revision, entries })
    }

    pub fn revision(&self) -> u64 {
        self.plain.revision
    }

    pub fn object_count(&self) -> usize {
        self.plain.entries.len() + self.encrypted.len()
    }

    /// A file's bytes, an object at a time. Its header needs a first pass over them all, which this call makes.
    /// The attachment is the caller's own, and comes back from [`Archive::from_bytes`].
    pub fn to_pieces(
        &self,
        attachment: Bytes,
    ) -> Result<impl Iterator<Item = Result<Bytes, CodecError>> + Send + use<>, CodecError> {
        let header = envelope::header(self.body(attachment.clone()))?;
        Ok(once(Ok(header)).chain(self.body(attachment)))
    }

    /// Protobuf messages that follow one another read as one, which has all their records.
    fn body(&self, attachment: Bytes) -> impl Iterator<Item = Result<Bytes, CodecError>> + Send + use<> {
        let (entries, sealed, as_they_are) = (self.plain.entries.clone(), self.encrypted.clone(), Codec::default());
        let plain = (0..entries.len()).map(move |index| Stored::new(&entries[index], &as_they_are, None));
        let encrypted = (0..sealed.len()).map(move |index| sealed[index].record());
        let opening = Body { revision: self.plain.revision, attachment, records: Vec::new() };
        let records =
            plain.chain(encrypted).map(|record| record.map(|one| Body { records: vec![one], ..Body::default() }));
        once(Ok(opening)).chain(records).map(|part| part.map(|part| part.encode_to_vec().into()))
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
        Ok((Archive { plain, encrypted: encrypted.into_iter().map(Sealed::Read).collect() }, attachment))
    }
}
