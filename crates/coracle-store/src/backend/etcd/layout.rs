//! Format 1 of a prefix in etcd.
//!
//! | key | value |
//! |---|---|
//! | `PREFIX/format` | the [`Label`], as JSON |
//! | `PREFIX/objects/resource.group/namespace/name` | the codec's bytes, gzipped if they are large |
//! | `PREFIX/topics/NAME` | nothing: it is written with each object that moves the topic |
//!
//! Outside a restore, a transaction changes at most one object.

use std::io::{Read as _, Write as _};

use bytes::Bytes;
use coracle_object::{GroupResource, Key, Str, Value, json, value};
use flate2::Compression;

use super::EtcdError;
use crate::{Codec, codec};

const FORMAT: i64 = 1;
/// JSON's escapes can take an object over etcd's limit where upstream's protobuf stays under it.
const COMPRESS_ABOVE: usize = 1 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// What a prefix says of itself.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Label {
    /// Tells the cluster from any that had the prefix before.
    pub id: Str,
    /// A fingerprint of the keys that its servers share.
    pub keys: Str,
    /// What is added to etcd's revisions, which may be lower than those of a snapshot that was restored.
    pub revision_offset: u64,
    pub is_restoring: bool,
}

impl Label {
    pub fn parse(bytes: &[u8]) -> Result<Label, EtcdError> {
        let label = json::from_slice(bytes).map_err(|_| EtcdError::Foreign)?;
        let found = label["format"].as_int().ok_or(EtcdError::Foreign)?;
        if found != FORMAT {
            return Err(EtcdError::Format { found, supported: FORMAT });
        }
        Ok(Label {
            id: label["id"].to_str(),
            keys: label["keys"].to_str(),
            revision_offset: label["revisionOffset"].int().try_into().map_err(|_| EtcdError::Foreign)?,
            is_restoring: label["restoring"].bool(),
        })
    }

    pub fn to_bytes(&self) -> Bytes {
        let Label { id, keys, revision_offset, is_restoring } = self;
        let offset = revision_offset.cast_signed();
        let label =
            value!({ "format": FORMAT, "id": id, "keys": keys, "revisionOffset": offset, "restoring": *is_restoring });
        json::to_vec(&label).into()
    }
}

pub(super) enum Place<'a> {
    Label,
    Object(GroupResource, Key),
    Topic(&'a str),
    /// Another program's, or a later release's.
    Unknown,
}

/// The keys under a prefix.
#[derive(Clone)]
pub(super) struct Paths(pub String);

impl Paths {
    fn join(&self, rest: &[&str]) -> Bytes {
        rest.iter().fold(self.0.clone(), |path, part| path + part).into()
    }

    pub fn label(&self) -> Bytes {
        self.join(&["/format"])
    }

    pub fn object(&self, resource: &GroupResource, key: &Key) -> Bytes {
        self.join(&["/objects/", &codec::path(resource, key)])
    }

    pub fn topic(&self, name: &str) -> Bytes {
        self.join(&["/topics/", name])
    }

    /// `0` is the character after `/`.
    pub fn everything(&self) -> (Bytes, Bytes) {
        (self.join(&["/"]), self.join(&["0"]))
    }

    pub fn objects(&self) -> (Bytes, Bytes) {
        (self.join(&["/objects/"]), self.join(&["/objects0"]))
    }

    pub fn place<'a>(&self, path: &'a [u8]) -> Place<'a> {
        let rest = str::from_utf8(path).ok().and_then(|path| path.strip_prefix(&self.0)).unwrap_or_default();
        if let Some((resource, key)) = rest.strip_prefix("/objects/").and_then(|rest| rest.split_once('/')) {
            return Place::Object(GroupResource::parse(resource), Key::parse(key));
        }
        if rest == "/format" {
            Place::Label
        } else {
            rest.strip_prefix("/topics/").map_or(Place::Unknown, Place::Topic)
        }
    }
}

pub(super) struct Layout {
    pub paths: Paths,
    pub label: Label,
    pub codec: Codec,
}

impl Layout {
    pub fn in_store(&self, etcd_revision: u64) -> u64 {
        etcd_revision + self.label.revision_offset
    }

    pub fn in_etcd(&self, store_revision: u64) -> u64 {
        store_revision.saturating_sub(self.label.revision_offset)
    }

    pub fn encode(&self, resource: &GroupResource, key: &Key, value: &Value) -> Result<Bytes, String> {
        let bytes = self.codec.encode(resource, key, value).map_err(|error| error.to_string())?;
        if bytes.len() <= COMPRESS_ABOVE {
            return Ok(bytes.into());
        }
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(&bytes).and_then(|()| gzip.finish()).map(Bytes::from).map_err(|error| error.to_string())
    }

    /// The value, and whether it is under an old encryption key.
    pub fn decode(&self, resource: &GroupResource, key: &Key, stored: &[u8]) -> Result<(Value, bool), String> {
        let mut inflated = Vec::new();
        let bytes = if stored.starts_with(&GZIP_MAGIC) {
            let damaged = |error| format!("{:?} is damaged: {error}", codec::path(resource, key));
            flate2::read::GzDecoder::new(stored).read_to_end(&mut inflated).map_err(damaged)?;
            &inflated
        } else {
            stored
        };
        let value = self.codec.decode(resource, key, bytes).map_err(|error| error.to_string())?;
        Ok((value, self.codec.is_outdated(resource, bytes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_of_format_1_is_read_and_a_newer_or_foreign_one_is_refused() {
        let stored = br#"{"format":1,"id":"a","keys":"b","restoring":false,"revisionOffset":7}"#;
        let label = Label::parse(stored).unwrap();
        assert_eq!((label.revision_offset, &label.to_bytes()[..]), (7, &stored[..]));
        assert!(matches!(Label::parse(br#"{"format":2}"#), Err(EtcdError::Format { found: 2, .. })));
        assert!(matches!(Label::parse(b"ext4"), Err(EtcdError::Foreign)));
    }
}
