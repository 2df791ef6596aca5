//! The projections of a ClusterTrustBundle, and of a certificate that is issued for the Pod.

use coracle_object::names;

use crate::certificates::{longest_life, signer_name};
use crate::check::{At, labels, paths, syntax};

const KEY_TYPES: &[&str] = &["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"];

pub(super) fn trust_bundle(bundle: At) {
    let (name, signer, selector) = (bundle.field("name"), bundle.field("signerName"), bundle.field("labelSelector"));
    match (name.is_set(), signer.is_set()) {
        (true, true) => bundle.invalid("only one of name and signerName may be used"),
        (true, false) => {
            name.required_because("must be a valid object name");
            // What stands before the last colon spells the bundle's signer.
            name.text_is(name.str().rsplit(':').next().unwrap_or_default(), names::dns_subdomain);
            selector.if_set().invalid("labelSelector must be unset if name is specified");
        }
        (false, true) => {
            signer.required_because("must be a valid signer name");
            signer.required().with(signer_name);
            selector.with(labels::selector);
        }
        (false, false) => bundle.missing("either name or signerName must be specified"),
    }
    bundle.field("path").required().with(paths::unreserved);
}

pub(super) fn pod_certificate(certificate: At) {
    let signer = certificate.field("signerName");
    signer.required().with(signer_name);
    for (key, annotation) in certificate.field("userAnnotations").entries() {
        annotation.unnamed().holding(&key.to_lowercase().into()).with(syntax::domain_prefixed_path);
    }
    certificate.field("keyType").one_of(KEY_TYPES);

    let most = longest_life(signer.str());
    let life = certificate.field("maxExpirationSeconds").if_set();
    life.ensure(life.int() >= 3600, "if provided, maxExpirationSeconds must be >= 3600");
    life.ensure(life.int() <= most, format_args!("if provided, maxExpirationSeconds must be <= {most}"));

    let files = ["credentialBundlePath", "keyPath", "certificateChainPath"].map(|name| certificate.field(name));
    files.iter().for_each(|file| _ = file.optional().with(paths::unreserved));
    certificate
        .when(files.iter().all(|file| file.is_zero()))
        .missing("specify at least one of credentialBundlePath, keyPath, and certificateChainPath");
}
