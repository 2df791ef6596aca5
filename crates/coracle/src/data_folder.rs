//! The data folder: `objects.redb`, whose lock stands for the whole folder, and the keys in `pki/`.
//!
//! Nothing in it is written until all of it has been read and found sound.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use coracle_auth::{ClusterKeys, create_private_folder, sync_folder, write_private_file};
use coracle_object::time::Timestamp;
use coracle_store::{Codec, DataFile, OpenError, Snapshot, Store};

use crate::Error;
use crate::snapshot::Restored;

const DATABASE: &str = "objects.redb";
/// It is there from before a restore's first write until after its last.
const RESTORING: &str = "restoring";

struct DataFolder<'a> {
    path: &'a Path,
    database: PathBuf,
    pki: PathBuf,
    codec: &'a Codec,
    syncs: bool,
}

/// Keeps other starts out until the database's own lock does.
struct Turn(File);

impl Drop for Turn {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the descriptor.
        let _ = self.0.unlock();
    }
}

pub(crate) fn open(
    path: &Path,
    codec: &Codec,
    syncs: bool,
    restored: Option<Restored>,
    now: Timestamp,
) -> Result<(Store, ClusterKeys), Error> {
    let folder = DataFolder { path, database: path.join(DATABASE), pki: path.join("pki"), codec, syncs };
    create_private_folder(path).map_err(|error| folder.unusable(error))?;
    let turn = File::open(path).map(Turn);
    if let Ok(Err(TryLockError::WouldBlock)) = turn.as_ref().map(|turn| turn.0.try_lock()) {
        return Err(folder.about_database(OpenError::Locked));
    }
    match (restored, path.join(RESTORING).exists()) {
        (Some(restored), was_cut_off) if was_cut_off || folder.is_empty() => folder.restore(restored),
        (Some(_), _) => Err(folder.unusable("it already holds a cluster, and --from never replaces one")),
        (None, true) => Err(folder.unusable("a restore into it was cut off, and must be run again with --from")),
        (None, false) if folder.is_empty() => folder.with_new_keys(folder.new_database(Snapshot::empty()), now),
        (None, false) => folder.reopen(now),
    }
}

impl DataFolder<'_> {
    fn unusable(&self, problem: impl ToString) -> Error {
        Error::DataFolder { path: self.path.to_owned(), problem: problem.to_string() }
    }

    fn about_database(&self, error: OpenError) -> Error {
        match error {
            OpenError::Locked => Error::DataFolderLocked { path: self.path.to_owned() },
            other => self.unusable(format!("{DATABASE}: {other}")),
        }
    }

    fn missing_keys(&self) -> Vec<&'static str> {
        let is_missing = |name: &&str| matches!(self.pki.join(name).try_exists(), Ok(false));
        ClusterKeys::FILES.into_iter().filter(is_missing).collect()
    }

    fn is_empty(&self) -> bool {
        let has_database = self.database.metadata().is_ok_and(|found| found.len() > 0);
        !has_database && self.missing_keys() == ClusterKeys::FILES
    }

    fn new_database(&self, contents: Snapshot) -> DataFile {
        DataFile::new(&self.database, self.codec.clone(), contents)
    }

    /// The database comes first, so that keys without one always mean that it was lost.
    fn with_new_keys(&self, database: DataFile, now: Timestamp) -> Result<(Store, ClusterKeys), Error> {
        let keys = ClusterKeys::generate(now).map_err(Error::start)?;
        self.with_keys(database, keys)
    }

    fn with_keys(&self, database: DataFile, keys: ClusterKeys) -> Result<(Store, ClusterKeys), Error> {
        let store = database.with_fsync(self.syncs).open().map_err(|error| self.about_database(error))?;
        create_private_folder(&self.pki).map_err(|error| self.unusable(error))?;
        keys.write(&self.pki).map_err(|error| self.unusable(error))?;
        Ok((store, keys))
    }

    fn reopen(&self, now: Timestamp) -> Result<(Store, ClusterKeys), Error> {
        if let Ok(false) = self.database.try_exists() {
            return Err(self.unusable(format!(
                "{DATABASE} is missing though its keys are there (to start afresh, remove pki too)"
            )));
        }
        let database =
            DataFile::read(&self.database, self.codec.clone()).map_err(|error| self.about_database(error))?;
        match self.missing_keys().first() {
            // The first start was cut off.
            Some(_) if database.is_unused() => self.with_new_keys(database, now),
            Some(name) => Err(self.unusable(format!("pki/{name} is missing, and credentials depend on it"))),
            None => {
                let keys = ClusterKeys::read(&self.pki).map_err(|error| self.unusable(error))?;
                Ok((database.with_fsync(self.syncs).open().map_err(|error| self.about_database(error))?, keys))
            }
        }
    }

    fn restore(&self, Restored { objects, keys, .. }: Restored) -> Result<(Store, ClusterKeys), Error> {
        let mark = self.path.join(RESTORING);
        write_private_file(&mark, "", true).map_err(|error| self.unusable(error))?;
        let opened = self.with_keys(self.new_database(objects), keys)?;
        fs::remove_file(mark).and_then(|()| sync_folder(self.path)).map_err(|error| self.unusable(error))?;
        Ok(opened)
    }
}
