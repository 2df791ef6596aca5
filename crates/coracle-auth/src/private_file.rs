//! Files that only their owner may read.

use std::io::{self, Write};
use std::path::Path;

/// The file appears whole or not at all, with mode 0600. `durable` waits until its content is on the disk.
pub fn write_private_file(path: &Path, content: &str, durable: bool) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder).map_err(|error| io::Error::from(error.kind()))?;
    file.write_all(content.as_bytes())?;
    if durable {
        file.as_file().sync_data()?;
    }
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
