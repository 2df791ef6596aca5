//! Paths on a node or in a volume.

use super::At;

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with('/')
}

pub(crate) fn has_backsteps(path: &str) -> bool {
    path.split('/').any(|segment| segment == "..")
}

pub(crate) fn no_backsteps(path: At) {
    path.ensure(!has_backsteps(path.str()), "must not contain '..'");
}

/// Relative, and never above where it starts.
pub(crate) fn descending(path: At) {
    path.ensure(!is_absolute(path.str()), "must be a relative path").with(no_backsteps);
}

/// As [`descending`], and clear of the names that the kubelet keeps for itself in a volume.
pub(crate) fn unreserved(path: At) {
    let reserved = path.str().starts_with("..") && !path.str().starts_with("../");
    path.with(descending).ensure(!reserved, "must not start with '..'");
}
