//! Enough of the grammar of image references to choose a pull policy.

use crate::check::syntax::{is_host_label, is_made_of};

/// `Always` for a well-formed reference that follows `latest`.
pub(super) fn default_pull_policy(image: &str) -> &'static str {
    if follows_latest(image) { "Always" } else { "IfNotPresent" }
}

fn follows_latest(image: &str) -> bool {
    let (tagged, digest) = image.split_once('@').map_or((image, None), |(tagged, digest)| (tagged, Some(digest)));
    let name = tagged.strip_suffix(":latest").or(digest.is_none().then_some(tagged));
    name.is_some_and(is_name) && digest.is_none_or(is_digest) && !is_hex(image, 64)
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_digest(text: &str) -> bool {
    let lengths = [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)];
    lengths.iter().any(|(algorithm, length)| text.strip_prefix(algorithm).is_some_and(|sum| is_hex(sum, *length)))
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
