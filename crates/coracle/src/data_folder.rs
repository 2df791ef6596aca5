//! The data folder: `objects.redb`, whose lock stands for the whole folder, and the keys in `pki/`.

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;

use coracle_auth::{Authority, SigningKey};
use coracle_object::time::Timestamp;
use coracle_store::{OpenError, Store};

use crate::Error;

pub(crate) fn open(folder: &Path, now: Timestamp) -> Result<(Store, Authority, SigningKey), Error> {
    let unusable = |problem: &dyn ToString| Error::DataFolder { path: folder.to_owned(), problem: problem.to_string() };
    let keys = folder.join("pki");
    let mut private = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
    private.recursive(true).create(&keys).map_err(|error| unusable(&error))?;
    // It holds Secrets, and a folder that was there before may be open to others.
    let (database, mut options) = (folder.join("objects.redb"), OpenOptions::new());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(&database).map_err(|error| unusable(&error))?;
    let store = Store::on_disk(&database).map_err(|error| match error {
        OpenError::Locked => Error::DataFolderLocked { path: folder.to_owned() },
        other => unusable(&format!("objects.redb: {other}")),
    })?;
    let authority = Authority::load_or_generate(&keys, now).map_err(|error| unusable(&error))?;
    let signing_key = SigningKey::load_or_generate(&keys.join("sa.key")).map_err(|error| unusable(&error))?;
    Ok((store, authority, signing_key))
}
