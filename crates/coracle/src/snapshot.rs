//! A whole cluster as a value, and as a file.

mod taking;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use coracle_auth::ClusterKeys;
use coracle_http::Pieces;
use coracle_object::time::{Timestamp, format_micro};
use coracle_object::{Map, Status, json, value};
use coracle_store::{Archive, Codec};

pub(crate) use self::taking::Snapshots;
use crate::{Error, named_file};

/// Every object of a cluster at one moment, and its keys. Clones share their memory, and so do the clusters that
/// are started from one.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), coracle::Error> {
/// use coracle::Cluster;
///
/// let prepared = Cluster::builder().start().await?;
/// // Install CRDs and fixtures once, and then give each test a copy.
/// let snapshot = prepared.snapshot().await?;
/// let fork = Cluster::builder().restore(&snapshot).start().await?;
/// assert_ne!(fork.url(), prepared.url());
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Snapshot {
    objects: Archive,
    keys: Arc<ClusterKeys>,
    /// By the cluster's clock.
    taken: Timestamp,
}

/// What a new cluster starts with.
pub(crate) struct Restored {
    pub objects: coracle_store::Snapshot,
    pub keys: ClusterKeys,
    pub taken: Timestamp,
}

impl Snapshot {
    /// Reads and checks a file from [`Snapshot::save`] or `coracle snapshot save`.
    ///
    /// ```
    /// let error = coracle::Snapshot::load("Cargo.toml").unwrap_err();
    /// assert!(error.to_string().contains("not a Coracle snapshot"));
    /// ```
    pub fn load(file: impl AsRef<Path>) -> Result<Snapshot, Error> {
        let read = fs::read(&file).map_err(|error| error.to_string()).and_then(Snapshot::parse);
        read.map_err(|problem| Error::Restore { path: Some(file.as_ref().to_owned()), problem })
    }

    /// As [`Snapshot::load`], for a file's content.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Snapshot, Error> {
        Snapshot::parse(bytes.into()).map_err(|problem| Error::Restore { path: None, problem })
    }

    /// Writes a file with mode 0600, which appears whole or not at all, and returns once it is on the disk.
    /// It replaces an earlier snapshot or an empty file, and nothing else. Whoever can read it can be the cluster's administrator.
    pub fn save(&self, file: impl AsRef<Path>) -> Result<(), Error> {
        let file = file.as_ref();
        let write = || {
            named_file::check_holds_only(file, Archive::OPENING, "snapshot")?;
            named_file::write(file, &self.to_bytes()?)
        };
        write().map_err(|problem| Error::Save { path: file.to_owned(), problem })
    }

    /// The resourceVersion at which it was taken.
    pub fn revision(&self) -> u64 {
        self.objects.revision()
    }

    /// How many objects it holds, with those that the cluster keeps for itself.
    pub fn object_count(&self) -> usize {
        self.objects.object_count()
    }

    fn to_bytes(&self) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        for piece in self.to_pieces()? {
            bytes.extend_from_slice(&piece.map_err(|failure| failure.to_string())?);
        }
        Ok(bytes)
    }

    fn to_pieces(&self) -> Result<Pieces, String> {
        let keys: Map = ClusterKeys::FILES.into_iter().zip(&self.keys.0).collect();
        let attachment = json::to_vec(&value!({ "keys": keys, "taken": format_micro(self.taken) }));
        let pieces = self.objects.to_pieces(attachment.into()).map_err(|error| error.to_string())?;
        Ok(Box::new(pieces.map(|piece| piece.map_err(Status::unexplained))))
    }

    pub(crate) fn parse(bytes: Vec<u8>) -> Result<Snapshot, String> {
        let (objects, attachment) = Archive::from_bytes(bytes.into())?;
        let attachment = json::from_slice(&attachment).unwrap_or_default();
        let keys = ClusterKeys(ClusterKeys::FILES.map(|name| attachment["keys"][name].str().to_owned()));
        keys.parse().map_err(|error| format!("it is damaged: {error}"))?;
        let taken = attachment["taken"].time().ok_or("it is damaged: it has no time")?;
        Ok(Snapshot { objects, keys: keys.into(), taken })
    }

    pub(crate) fn open(&self, codec: &Codec, now: Timestamp) -> Result<Restored, String> {
        Ok(Restored {
            objects: self.objects.open(codec)?.restored_at(now),
            keys: ClusterKeys::clone(&self.keys),
            taken: self.taken,
        })
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("revision", &self.revision()).finish_non_exhaustive()
    }
}
