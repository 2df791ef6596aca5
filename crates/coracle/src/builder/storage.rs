//! The choices about what a cluster starts from, and what it encrypts.

use std::path::{Path, PathBuf};

use coracle_object::time::Timestamp;
use coracle_store::Codec;

use crate::bad_option::read;
use crate::snapshot::Restored;
use crate::{Builder, Error, Snapshot};

#[derive(Clone, Debug, Default)]
pub(crate) struct StorageOptions {
    origin: Option<Origin>,
    encryption_file: Option<PathBuf>,
    pub skips_fsync: bool,
}

#[derive(Clone, Debug)]
enum Origin {
    Snapshot(Snapshot),
    File(PathBuf),
}

impl StorageOptions {
    pub fn has_encryption_file(&self) -> bool {
        self.encryption_file.is_some()
    }

    pub fn codec(&self) -> Result<Codec, Error> {
        let Some(file) = &self.encryption_file else { return Ok(Codec::default()) };
        read("--encryption-provider-config", file, |text| Codec::from_configuration(text.as_bytes()))
    }

    pub fn restored(&self, codec: &Codec, now: Timestamp) -> Result<Option<Restored>, Error> {
        let (snapshot, file) = match &self.origin {
            None => return Ok(None),
            Some(Origin::Snapshot(snapshot)) => (snapshot.clone(), None),
            Some(Origin::File(file)) => (Snapshot::load(file)?, Some(file.as_path())),
        };
        snapshot
            .open(codec, now)
            .map(Some)
            .map_err(|problem| Error::Restore { path: file.map(Path::to_owned), problem })
    }
}

impl Builder {
    /// Writes to the data folder without waiting for the disk, as etcd's flag of this name does. What is written
    /// outlasts the process, but a power cut may damage the folder.
    pub fn unsafe_no_fsync(mut self, skips: bool) -> Builder {
        self.storage.skips_fsync = skips;
        self
    }

    /// Whether the cluster outlasts its process.
    pub(crate) fn is_stored(&self) -> bool {
        #[cfg(feature = "etcd")]
        if self.etcd.is_chosen() {
            return true;
        }
        self.data_dir.is_some()
    }

    /// Starts with a snapshot's objects and keys, in memory, or in a data folder or etcd prefix that holds no cluster yet.
    /// [`Snapshot`] has an example. It has the snapshot's nodes, controllers, ranges and APIs, unless given others.
    pub fn restore(mut self, snapshot: &Snapshot) -> Builder {
        self.storage.origin = Some(Origin::Snapshot(snapshot.clone()));
        self
    }

    /// As [`Builder::restore`], from a file. To start many clusters from one file, [`Snapshot::load`] it once.
    ///
    /// ```
    /// let with_fixtures = coracle::Cluster::builder().restore_file("fixtures.snapshot");
    /// ```
    pub fn restore_file(mut self, file: impl Into<PathBuf>) -> Builder {
        self.storage.origin = Some(Origin::File(file.into()));
        self
    }

    /// Encrypts resources at rest and in snapshots, as an EncryptionConfiguration file says.
    ///
    /// ```
    /// let encrypted = coracle::Cluster::builder().data_dir("data").encryption_provider_config("encryption.yaml");
    /// ```
    pub fn encryption_provider_config(mut self, file: impl Into<PathBuf>) -> Builder {
        self.storage.encryption_file = Some(file.into());
        self
    }
}
