//! Files that only their owner may read.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::path::Path;

/// The file appears whole or not at all, with mode 0600. `durable` waits until it and its name are on the disk.
pub fn write_private_file(path: &Path, content: impl AsRef<[u8]>, durable: bool) -> io::Result<()> {
    // These errors would name the temporary file.
    let plain = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
        kind => kind.into(),
    };
    let mut file = tempfile::NamedTempFile::new_in(folder_of(path)).map_err(plain)?;
    file.as_file_mut().write_all(content.as_ref())?;
    if durable {
        file.as_file().sync_data()?;
    }
    file.persist(path).map_err(|failure| failure.error)?;
    if durable { sync_folder(folder_of(path)) } else { Ok(()) }
}

/// Creates those of a folder and its parents that are missing, with mode 0700, and waits until they are on the disk.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let missing = path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
    let (missing, mut builder) = (missing.collect::<Vec<_>>(), DirBuilder::new());
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => io::Error::new(error.kind(), "it is there, and is not a folder"),
        _ => error,
    })?;
    missing.into_iter().map(folder_of).try_for_each(sync_folder)
}

/// Waits until the names in a folder are on the disk.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(path).and_then(|folder| folder.sync_all()) {
        // Some systems cannot open a folder or cannot sync one, and then there is nothing to wait for.
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => Ok(()),
        outcome => outcome,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
