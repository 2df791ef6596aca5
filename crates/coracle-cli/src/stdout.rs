//! Standard output.

use std::io::{self, ErrorKind, Write as _};

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// A reader that has gone away, as `head` does, is no failure.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    io::stdout()
        .write_all(bytes)
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
