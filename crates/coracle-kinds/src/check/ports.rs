//! Port numbers, names and protocols.

use coracle_object::names::{self, Problems};

use super::At;

pub(crate) const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];

pub(crate) fn number(port: At) {
    port.between(1, 65535);
}

/// An IANA service name.
pub(crate) fn name(text: &str) -> Problems {
    const ALPHABET: &str = "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)";
    let spelled = !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let faults = [
        (!text.bytes().any(|byte| byte.is_ascii_lowercase()), "must contain at least one letter (a-z)"),
        (text.contains("--"), "must not contain consecutive hyphens"),
        (text.starts_with('-') || text.ends_with('-'), "must not begin or end with a hyphen"),
    ];
    let mut problems = names::limited(text, 15, spelled, ALPHABET);
    problems.extend(faults.into_iter().filter(|(found, _)| *found).map(|(_, problem)| problem.to_owned()));
    problems
}

/// An `IntOrString`.
pub(crate) fn number_or_name(port: At) {
    if port.as_str().is_some() {
        port.is(name);
    } else {
        number(port);
    }
}
