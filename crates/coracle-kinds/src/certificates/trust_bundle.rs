//! ClusterTrustBundle.

use std::collections::BTreeMap;

use coracle_object::names::{self, Problems};
use x509_parser::pem::Pem;

use super::signer_name;
use crate::check::{At, metadata, syntax};
use crate::table::{Column, NAME, or_none};
use crate::{Alias, Kind, Selectable, Traits, Write};

const MOST_BYTES: usize = 1 << 20;

pub(super) static KIND: Kind = Kind {
    api_version: "certificates.k8s.io/v1",
    name: "ClusterTrustBundle",
    aliases: &[Alias::same_fields("certificates.k8s.io/v1beta1"), Alias::same_fields("certificates.k8s.io/v1alpha1")],
    traits: Traits { unconditional_update: false, ..Traits::USUAL },
    validate_create: validate,
    validate_update: |bundle, write| {
        validate(bundle, write);
        bundle.with(metadata::standard_update).down("spec.signerName").immutable();
    },
    selectable: &[Selectable::Path("spec.signerName")],
    columns: &[
        NAME,
        Column::string("SignerName", "Whose anchors it has.", |it, _| or_none(it.at("spec.signerName").str())),
    ],
    ..Kind::BASE
};

fn validate(bundle: At, write: &Write) {
    let signer = bundle.down("spec.signerName");
    metadata::generic(
        bundle,
        |name| after_signer(name, signer.str(), names::dns_subdomain),
        |prefix| after_signer(prefix, signer.str(), |rest| syntax::as_prefix(rest, names::dns_subdomain)),
    );
    bundle.down("metadata.finalizers").each(metadata::standard_finalizer);
    signer.optional().with(signer_name);
    let text = bundle.down("spec.trustBundle");
    text.when(write.is_create() || text.changed()).passes(|text| text.at_most_bytes(MOST_BYTES)).with(anchors);
}

/// A bundle's name begins with its signer's, and `rule` judges the rest.
fn after_signer(name: &str, signer: &str, rule: impl FnOnce(&str) -> Problems) -> Problems {
    let prefix = format!("{}:", signer.replace('/', ":"));
    match name.strip_prefix(&prefix) {
        _ if signer.is_empty() && name.contains(':') => {
            vec![r#"ClusterTrustBundle without signer name must not have ":" in its name"#.to_owned()]
        }
        _ if signer.is_empty() => rule(name),
        Some(rest) => rule(rest),
        None => vec![format!("ClusterTrustBundle for signerName {signer} must be named with prefix {prefix}")],
    }
}

fn anchors(text: At) {
    let refuse = |problem: String| text.invalid_as("<value omitted>", problem);
    let (before, mut places) = (text.error_count(), BTreeMap::<_, Vec<_>>::new());
    for (index, block) in Pem::iter_from_buffer(text.str().as_bytes()).enumerate() {
        let Ok(block) = block else {
            refuse(format!("entry {index} has PEM block headers"));
            break;
        };
        match block.parse_x509() {
            _ if block.label != "CERTIFICATE" => refuse(format!("entry {index} has bad block type: {}", block.label)),
            Err(_) => refuse(format!("entry {index} does not parse as X.509")),
            Ok(certificate) if !certificate.is_ca() => refuse(format!("entry {index} does not have the CA bit set")),
            Ok(_) => places.entry(block.contents.clone()).or_default().push(index.to_string()),
        }
    }
    if text.error_count() > before {
        return;
    }
    if places.is_empty() {
        refuse("at least one trust anchor must be provided".to_owned());
    }
    for indices in places.values().filter(|indices| indices.len() > 1) {
        refuse(format!("duplicate trust anchor (indices [{}])", indices.join(" ")));
    }
}
