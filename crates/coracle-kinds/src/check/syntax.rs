//! Small grammars beyond those of object names and labels.

use coracle_object::names::{self, Problems};
use rustc_hash::FxHashSet;

use super::At;

/// Not empty, and only ASCII letters, digits and `punctuation`.
pub(crate) fn is_made_of(text: &str, punctuation: &[u8]) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

/// A rule with one thing to say.
pub(crate) fn shaped(well_formed: bool, shape: &str) -> Problems {
    names::limited("", 0, well_formed, shape)
}

/// A key of a ConfigMap or Secret, which can be a file's name.
pub(crate) fn data_key(key: &str) -> Problems {
    const SHAPE: &str = "a valid config key must consist of alphanumeric characters, '-', '_' or '.' (e.g. 'key.name',  or 'KEY_NAME',  or 'key-name', regex used for validation is '[-._a-zA-Z0-9]+')";
    let mut problems = names::limited(key, 253, is_made_of(key, b"-._"), SHAPE);
    match key {
        "." | ".." => problems.push(format!("must not be '{key}'")),
        _ if key.starts_with("..") => problems.push("must not start with '..'".to_owned()),
        _ => {}
    }
    problems
}

pub(crate) fn http_header_name(text: &str) -> Problems {
    const SHAPE: &str = "a valid HTTP header must consist of alphanumeric characters or '-' (e.g. 'X-Header-Name', regex used for validation is '[-A-Za-z0-9]+')";
    shaped(is_made_of(text, b"-"), SHAPE)
}

/// A rule for names, applied to a `generateName`, which may end in a dash since more follows.
pub(crate) fn as_prefix(prefix: &str, rule: impl FnOnce(&str) -> Problems) -> Problems {
    match prefix.strip_suffix('-') {
        Some(stem) if !stem.is_empty() => rule(&format!("{}a", &stem[..stem.floor_char_boundary(stem.len() - 1)])),
        _ => rule(prefix),
    }
}

/// Lower-case letters and digits, with dashes and underscores between.
pub(crate) fn is_lower_word(text: &str) -> bool {
    let inner = ['-', '_'];
    is_made_of(text, b"-_") && !text.starts_with(inner) && !text.ends_with(inner) && !text.contains(char::is_uppercase)
}

/// One label of a host's name, in either case.
pub(crate) fn is_host_label(text: &str) -> bool {
    is_made_of(text, b"-") && !text.starts_with('-') && !text.ends_with('-')
}

/// Letters, digits and underscores, with no digit first.
pub(crate) fn is_identifier(text: &str) -> bool {
    is_made_of(text, b"_") && !text.starts_with(|first: char| first.is_ascii_digit())
}

/// A path under a domain, such as `acme.io/foo`.
pub(crate) fn domain_prefixed_path(at: At) {
    let Some((host, path)) = at.required().str().split_once('/').filter(|(host, path)| ![*host, path].contains(&""))
    else {
        return at.optional().invalid(r#"must be a domain-prefixed path (such as "acme.io/foo")"#);
    };
    at.holding(&host.into()).is(names::dns_subdomain);
    at.holding(&path.into()).ensure(
        is_made_of(path, b"/-._~%!$&'()*+,;=:"),
        r"Invalid path (regex used for validation is '[A-Za-z0-9/\-._~%!$&'()*+,;=:]+')",
    );
}

/// A host's name with at least two labels. Only the first problem is reported.
pub(crate) fn fully_qualified_domain(at: At) {
    let name = at.required().str();
    let (at, name) = (at.optional(), name.strip_suffix('.').unwrap_or(name));
    let too_few = || {
        (!name.contains('.'))
            .then(|| vec!["should be a domain with at least two segments separated by dots".to_owned()])
    };
    let whole = Some(names::dns_subdomain(name)).filter(|problems| !problems.is_empty()).or_else(too_few);
    let mut labels = name.split('.').map(|label| (label, names::dns_label(label)));
    if let Some((part, problems)) =
        whole.map(|problems| (name, problems)).or_else(|| labels.find(|(_, problems)| !problems.is_empty()))
    {
        at.invalid_as(part, problems.join(","));
    }
}

/// The versions of a review that a webhook accepts.
pub(crate) fn review_versions(versions: At) {
    let mut seen = FxHashSet::default();
    versions.each(|version| {
        let first = seen.insert(version.str());
        version.ensure(first, "duplicate version").when(first).is(names::dns_1035_label);
    });
    versions.ensure(seen.contains("v1") || seen.contains("v1beta1"), "must include at least one of v1, v1beta1");
}
