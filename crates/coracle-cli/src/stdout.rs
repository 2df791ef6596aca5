//! Standard output.

use std::io::{self, ErrorKind, Write as _};

/// A reader that has gone away, as `head` does, is no failure.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    io::stdout()
        .write_all(bytes)
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
