//! iSCSI targets, in a Pod or in a PersistentVolume.

use coracle_object::Value;

use crate::check::{At, syntax};

const UNKNOWN_SCHEME: &str = "must be valid format starting with iqn, eui, or naa";

pub(super) fn defaults(source: &mut Value) {
    source.set_default("iscsiInterface", "default");
}

pub(super) fn in_pod(source: At) {
    source.requires(&["targetPortal"]).with(|source| target(source, UNKNOWN_SCHEME));
    initiator(source, UNKNOWN_SCHEME);
}

/// The kubelet names an interface after the volume and the portal. The error is reported at `at`.
pub(crate) fn interface_name_fits(at: At, volume_name: &str, source: &Value) {
    at.when(source["initiatorName"].is_set()).ensure(
        volume_name.len() + source["targetPortal"].str().len() < 64,
        "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if iscsi.initiatorName is specified.",
    );
}

/// The qualified name, the unit and the need for a secret.
pub(crate) fn target(source: At, unknown_scheme: &str) {
    source.field("iqn").required().with(|name| qualified_name(name, unknown_scheme));
    source.field("lun").between(0, 255);
    let authenticates = source["chapAuthDiscovery"].bool() || source["chapAuthSession"].bool();
    source.field("secretRef").when(authenticates).required_pointer("");
}

pub(crate) fn initiator(source: At, unknown_scheme: &str) {
    source.field("initiatorName").if_set().named("initiatorname").with(|name| qualified_name(name, unknown_scheme));
}

fn qualified_name(name: At, unknown_scheme: &str) {
    let has_digits = |rest: &str, count| {
        let mut rest = rest.chars();
        rest.next().is_some() && rest.as_str().len() == count && syntax::is_made_of(rest.as_str(), b"")
    };
    let well_formed = match name.str().split_at_checked(3) {
        Some(("iqn", _)) => is_dated(name.str()),
        Some(("eui", rest)) => has_digits(rest, 16),
        Some(("naa", rest)) => has_digits(rest, 32),
        _ => return name.invalid(unknown_scheme),
    };
    name.ensure(well_formed, "must be valid format");
}

/// Ends in `iqn.YYYY-MM.authority:name`.
fn is_dated(text: &str) -> bool {
    let is_excluded = |c: char| ",;*&$|".contains(c) || c.is_ascii_whitespace();
    let tail = text.rsplit(is_excluded).next().unwrap_or_default();
    let Some(with_name) = tail.char_indices().next_back().and_then(|(last, _)| tail[..last].rfind(':')) else {
        return false;
    };
    tail[..with_name].split(':').any(|before_colon| {
        let authority = before_colon.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.').next();
        authority.unwrap_or_default().as_bytes().windows(13).any(|window| {
            let fits =
                |(byte, wanted): (&u8, &u8)| if *wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
            window.iter().zip(b"iqn.0000-00.").all(fits)
        })
    })
}
