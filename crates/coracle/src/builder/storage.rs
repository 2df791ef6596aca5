//! The choices about what a cluster starts from, and what it encrypts.

use std::path::PathBuf;

use coracle_object::time::Timestamp;
use coracle_store::Codec;

use crate::bad_option::read;
use crate::origin::Origin;
use crate::snapshot::Restored;
use crate::{Builder, Error, Snapshot};

#[derive(Clone, Debug, Default)]
pub(crate) struct StorageOptions {
    pub origin: Option<Origin>,
    encryption_file: Option<PathBuf>,
    pub skips_fsync: bool,
}

impl StorageOptions {
    pub fn has_encryption_file(&self) -> bool {
        self.encryption_file.is_some()
    }

    pub fn codec(&self) -> Result<Codec, Error> {
        let Some(file) = &self.encryption_file else { return Ok(Codec::default()) };
        read("--encryption-provider-config", file, |text| Codec::from_configuration(text.as_bytes()))
    }

    pub async fn restored(&self, codec: &Codec, now: Timestamp) -> Result<Option<Restored>, Error> {
        let (Some(origin), codec) = (self.origin.clone(), codec.clone()) else { return Ok(None) };
        if let Origin::Snapshot(_) = origin {
            return origin.open(&codec, now).map(Some);
        }
        // A large dump takes seconds, and a pipe as long as it likes.
        tokio::task::spawn_blocking(move || origin.open(&codec, now)).await.map_err(Error::start)?.map(Some)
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
    /// It also takes a file of `coracle copy`, or a dump of any cluster as a file, a folder or an archive. The cluster is
    /// then a copy: it starts at rest, has keys of its own, and calls no address that it finds in the data.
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
