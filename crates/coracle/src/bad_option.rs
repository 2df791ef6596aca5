//! Errors that name the option at fault.

use std::io;
use std::path::Path;

use crate::Error;

pub(crate) fn invalid<P: ToString>(option: &'static str) -> impl Fn(P) -> Error {
    move |problem| Error::Option { option, problem: problem.to_string() }
}

/// Parses the file that an option names.
pub(crate) fn read_bytes<T, P: ToString>(
    option: &'static str,
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, P>,
) -> Result<T, Error> {
    parsed(option, path, std::fs::read(path), |bytes| parse(&bytes))
}

/// As [`read_bytes`], for a file that must be UTF-8.
pub(crate) fn read<T, P: ToString>(
    option: &'static str,
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, P>,
) -> Result<T, Error> {
    parsed(option, path, std::fs::read_to_string(path), |text| parse(&text))
}

fn parsed<C, T, P: ToString>(
    option: &'static str,
    path: &Path,
    content: io::Result<C>,
    parse: impl FnOnce(C) -> Result<T, P>,
) -> Result<T, Error> {
    let refuse = |problem: String| invalid(option)(format!("{}: {problem}", path.display()));
    parse(content.map_err(|error| refuse(error.to_string()))?).map_err(|problem| refuse(problem.to_string()))
}
