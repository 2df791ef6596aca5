//! A file that Coracle writes at a path of the user's choice, where there may be something of the user's.

use std::fs::File;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Where a link leads, even if nothing is there yet. Writing to that leaves the link in place.
pub(crate) fn behind_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last().unwrap_or_default()
}

/// A file's first bytes, or none if it is not there.
pub(crate) fn beginning(path: &Path, most_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match path.metadata() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
        Err(error) => return Err(error),
        Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a regular file")),
        Ok(_) => _ = File::open(path)?.take(most_bytes as u64).read_to_end(&mut bytes)?,
    }
    Ok(bytes)
}

/// Fails unless the file is missing or empty, or starts as an earlier one of its sort does.
pub(crate) fn check_holds_only(path: &Path, opening: &str, sort: &str) -> Result<(), String> {
    let found = beginning(path, opening.len()).map_err(|error| error.to_string())?;
    if found.is_empty() || found == opening.as_bytes() {
        return Ok(());
    }
    Err(format!("it holds something other than a {sort}, which would be lost"))
}

/// With mode 0600. It appears whole or not at all, and is on the disk when this returns.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    coracle_auth::write_private_file(&behind_links(path), bytes, true).map_err(|error| error.to_string())
}
