//! Opening the database file in two steps, so that one which is refused is left as it was.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::ops::Bound::Unbounded;
use std::path::{Path, PathBuf};

use redb::backends::FileBackend;
use redb::{Database, StorageBackend};

use super::Disk;
use super::appender::Appender;
use super::revision_file::{self, RevisionFile};
use super::storage::Storage;
use super::untouched::Untouched;
use super::wal::{self, Wal};
use crate::backend::disk_format::{self, Resumed};
use crate::backend::journal::Journal;
use crate::replica::Replica;
use crate::{Codec, OpenError, Snapshot, Store};

/// What a database file holds or is to hold. Nothing is written before [`DataFile::open`], and the caller keeps
/// others from opening the file in between.
pub struct DataFile {
    path: PathBuf,
    codec: Codec,
    contents: Snapshot,
    /// `None` if the file is to be made anew.
    resumed: Option<Resumed>,
    syncs: bool,
}

impl DataFile {
    /// It will replace any file at that path.
    pub fn new(path: &Path, codec: Codec, contents: Snapshot) -> DataFile {
        DataFile { path: path.to_owned(), codec, contents, resumed: None, syncs: true }
    }

    /// Checks every page of a file, and reads every object.
    pub fn read(path: &Path, codec: Codec) -> Result<DataFile, OpenError> {
        let storage = FileBackend::new(open_existing(path).map_err(OpenError::unreadable)?);
        // Where there are no locks, redb goes on without them too.
        if let Ok(false) = storage.try_lock_range(Unbounded, Unbounded) {
            return Err(OpenError::Locked);
        }
        let log = match File::open(wal::beside(path)) {
            // One that was closed needs none, and the revision file tells if it was not.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            opened => opened.and_then(wal::bytes_of).map_err(OpenError::unreadable)?,
        };
        let (contents, resumed) = inspect(storage, &log, &codec)?;
        if let Some(reached) = revision_file::revision(path).filter(|reached| *reached > contents.revision) {
            return Err(OpenError::Behind {
                found: contents.revision,
                reached,
                revision_file: revision_file::beside(path),
            });
        }
        Ok(DataFile { path: path.to_owned(), codec, contents, resumed, syncs: true })
    }

    /// Without fsyncs, a power cut may damage the file.
    pub fn with_fsync(self, syncs: bool) -> DataFile {
        DataFile { syncs, ..self }
    }

    /// Whether nothing was ever stored in it.
    pub fn is_unused(&self) -> bool {
        self.contents.revision == Replica::EMPTY_REVISION
    }

    /// The store holds the file's lock until it is closed or dropped.
    pub fn open(mut self) -> Result<Store, OpenError> {
        let (draft, salt) = (self.path.with_extension("new"), new_salt()?);
        // Before the folder is synced.
        private().open(wal::beside(&self.path)).map_err(OpenError::unreadable)?;
        let opened = match self.resumed.take() {
            // Encrypting objects in place would leave their old bytes in the freed pages.
            None => self.make(&draft, salt),
            Some(resumed) => self.resume(resumed, salt),
        };
        // Left by a failure just now, or by a crash.
        let _ = fs::remove_file(draft);
        let (database, journal) = opened?;
        sync_folder_of(&self.path).map_err(OpenError::unreadable)?;
        let file = Appender::new(database, journal, self.wal(salt)?);
        let revision_file = RevisionFile::create(&self.path, self.contents.revision).ok();
        Disk::start(file, &self.contents, self.codec, revision_file, self.syncs)
    }

    fn storage(&self, file: io::Result<File>) -> Result<Storage, OpenError> {
        Ok(Storage { file: FileBackend::new(file.map_err(OpenError::unreadable)?), syncs: self.syncs })
    }

    fn wal(&self, salt: u64) -> Result<Wal, OpenError> {
        let open = |options: OpenOptions| {
            Wal::new(self.storage(options.open(wal::beside(&self.path)))?, salt).map_err(OpenError::unreadable)
        };
        // Going past the page cache saves a third of an fsync's CPU, but not every file system can.
        #[cfg(target_os = "linux")]
        if self.syncs {
            let mut direct = private();
            std::os::unix::fs::OpenOptionsExt::custom_flags(
                &mut direct,
                rustix::fs::OFlags::DIRECT.bits().cast_signed(),
            );
            return open(direct).or_else(|_| open(private()));
        }
        open(private())
    }

    fn database(&self, file: io::Result<File>) -> Result<Database, OpenError> {
        disk_format::builder().create_with_backend(self.storage(file)?).map_err(OpenError::from_redb)
    }

    fn resume(&self, resumed: Resumed, salt: u64) -> Result<(Database, Journal), OpenError> {
        let database = self.database(open_existing(&self.path))?;
        let journal = disk_format::resume(&database, resumed, &self.contents, &self.codec, salt);
        Ok((database, journal.map_err(OpenError::from_redb)?))
    }

    /// The file appears whole or not at all.
    fn make(&self, draft: &Path, salt: u64) -> Result<(Database, Journal), OpenError> {
        let database = self.database(create_private(draft))?;
        let journal = disk_format::fill(&database, &self.contents, &self.codec, salt)?;
        // It may speak of another cluster's file.
        let _ = fs::remove_file(revision_file::beside(&self.path));
        fs::rename(draft, &self.path).map_err(OpenError::unreadable)?;
        Ok((database, journal))
    }
}

fn new_salt() -> Result<u64, OpenError> {
    let random = ring::rand::generate(&ring::rand::SystemRandom::new());
    Ok(u64::from_be_bytes(random.map_err(|_| OpenError::unreadable("the system gave no random bytes"))?.expose()))
}

pub(super) fn inspect(
    storage: impl StorageBackend,
    log: &[u8],
    codec: &Codec,
) -> Result<(Snapshot, Option<Resumed>), OpenError> {
    let storage = Untouched::new(storage).map_err(OpenError::unreadable)?;
    if let Ok(0) = storage.len() {
        return Err(OpenError::Damaged("it is empty".to_owned()));
    }
    // Without the check, redb trusts a file that was closed properly, and may panic on a damaged one.
    let database = disk_format::builder().set_check_integrity_on_open(true).create_with_backend(storage);
    disk_format::load(&database.map_err(OpenError::from_redb)?, log, codec)
}

fn open_existing(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open(path)
}

/// It may hold Secrets, in a folder that is open to others.
fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true);
    options
}

pub(super) fn create_private(path: &Path) -> io::Result<File> {
    private().truncate(true).open(path)
}

fn sync_folder_of(file: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(std::path::absolute(file)?.with_file_name(".")).and_then(|folder| folder.sync_all()) {
        // Some systems cannot open a folder or cannot sync one, and then there is nothing to wait for.
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => Ok(()),
        outcome => outcome,
    }
}
