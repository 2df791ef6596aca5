//! The grammar of image references.

use crate::check::syntax::{is_host_label, is_made_of};

const INVALID: &str = "invalid reference format";
const DIGEST_LENGTHS: [(&str, usize); 3] = [("sha256", 64), ("sha384", 96), ("sha512", 128)];

/// `Always` for a well-formed reference that follows `latest`.
pub(super) fn default_pull_policy(image: &str) -> &'static str {
    if follows_latest(image) { "Always" } else { "IfNotPresent" }
}

fn follows_latest(image: &str) -> bool {
    let (_, tag, digest) = split(image);
    tag.map_or(digest.is_none(), |tag| tag == "latest") && image_problem(image).is_none()
}

/// The name, the tag and the digest.
fn split(image: &str) -> (&str, Option<&str>, Option<&str>) {
    let (tagged, digest) = image.split_once('@').map_or((image, None), |(tagged, digest)| (tagged, Some(digest)));
    match tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => (name, Some(tag), digest),
        None => (tagged, None, digest),
    }
}

/// Why a kubelet cannot parse an image reference, in its words.
pub fn image_problem(image: &str) -> Option<String> {
    if is_hex(image, 64) {
        return Some(format!("invalid repository name ({image}), cannot specify 64-byte hexadecimal strings"));
    }
    let names_a_host = |first: &str| first == "localhost" || first.contains(['.', ':']) || has_capitals(first);
    let (library, path) = match image.split_once('/') {
        Some((first, path)) if names_a_host(first) => ("", path),
        Some(_) => ("", image),
        None => ("library/", image),
    };
    let path = path.split(':').next().unwrap_or_default();
    if has_capitals(path) {
        return Some(format!("{INVALID}: repository name ({library}{path}) must be lowercase"));
    }
    let (name, tag, digest) = split(image);
    if !is_name(name) || !tag.is_none_or(is_tag) {
        return Some(INVALID.to_owned());
    }
    digest.and_then(digest_problem).map(str::to_owned)
}

fn has_capitals(text: &str) -> bool {
    text.chars().any(char::is_uppercase)
}

fn is_tag(text: &str) -> bool {
    (1..=128).contains(&text.len()) && is_made_of(text, b"._-") && !text.starts_with(['.', '-'])
}

fn digest_problem(digest: &str) -> Option<&'static str> {
    let (algorithm, sum) = digest.split_once(':').unwrap_or_default();
    if sum.len() < 32 || !sum.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Some(INVALID);
    }
    match DIGEST_LENGTHS.iter().find(|(known, _)| *known == algorithm) {
        None => Some("unsupported digest algorithm"),
        Some((_, length)) if sum.len() != *length => Some("invalid checksum digest length"),
        Some((_, length)) => (!is_hex(sum, *length)).then_some("invalid checksum digest format"),
    }
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_name(name: &str) -> bool {
    let path = name.split_once('/').filter(|(first, _)| is_registry(first)).map_or(name, |(_, path)| path);
    let implied = if name.contains('/') { 0 } else { "library/".len() };
    path.len() + implied <= 255 && path.split('/').all(is_path_part)
}

fn is_registry(text: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let host = text.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(text, |(host, _)| host);
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => !address.is_empty() && address.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b':'),
        None => host.split('.').all(is_host_label),
    }
}

fn is_path_part(text: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    is_made_of(text, b"._-")
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.split(is_plain).all(is_separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_well_formed_floating_reference_is_always_pulled() {
        let pinned_latest = format!("web:latest@sha256:{}", "a".repeat(64));
        for image in ["web", "web:latest", "registry:5000/a__b/c--d", "[::1]:80/web", "Host/web", &pinned_latest] {
            assert!(follows_latest(image), "{image}");
        }
        for image in ["", "web:1", "Web", "web:", "a..b", " web", "web:latest@x", &pinned_latest.replace(":latest", "")]
        {
            assert!(!follows_latest(image), "{image}");
        }
    }
}
