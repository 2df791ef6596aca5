//! Errors that name the option at fault.

use std::io;
use std::path::Path;

use coracle_object::text::is_printable;
use coracle_object::yaml;

use crate::Error;

pub(crate) fn invalid<P: ToString>(option: &'static str) -> impl Fn(P) -> Error {
    move |problem| Error::Option { option, problem: problem.to_string() }
}

/// Parses the text of the file that an option names.
pub(crate) fn read<T, P: ToString>(
    option: &'static str,
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, P>,
) -> Result<T, Error> {
    let bytes = std::fs::read(path).map_err(|error| unreachable_file(option, path, &error))?;
    let text = yaml::decode_text(&bytes).map_err(|failure| failure.to_string());
    text.and_then(|text| parse(&text).map_err(|problem| problem.to_string())).map_err(|problem| {
        let advice = if problem.contains("; ") { "" } else { "; mend it, or name another file" };
        // The problem may quote the file.
        invalid(option)(format!("{}: {problem}{advice}", path.display()).replace(|c| !is_printable(c), "\u{fffd}"))
    })
}

pub(crate) fn unreachable_file(option: &'static str, path: &Path, error: &io::Error) -> Error {
    invalid(option)(format!("{}: {error}; check the path and its permissions", path.display()))
}
