//! Why a TLS Secret's certificate and key could not be used, in the words of Go's TLS library.

use x509_parser::der_parser::parse_der;
use x509_parser::pem::Pem;
use x509_parser::prelude::{FromDer, X509Certificate};
use x509_parser::public_key::PublicKey;

const KEY: &str = "PRIVATE KEY";
/// The algorithm's identifier, as a key starts with it.
const ED25519: &[u8] = b"\x06\x03\x2b\x65\x70";
const LEAST_RSA_BYTES: usize = 300;
/// An elliptic-curve key may leave its public point out.
const LEAST_BYTES_WITH_POINT: usize = 110;

pub(super) fn fault(certificate: &[u8], key: &[u8]) -> Option<String> {
    let [certificates, keys] =
        [certificate, key].map(|text| Vec::from_iter(Pem::iter_from_buffer(text).map_while(Result::ok)));
    let labels = |blocks: &[Pem]| Vec::from_iter(blocks.iter().map(|block| block.label.as_str())).join(" ");
    let certificate = certificates.iter().find(|block| block.label == "CERTIFICATE");
    let problem = match (certificate, &certificates[..], keys.iter().find(|block| block.label.ends_with(KEY)), &keys[..]) {
        (Some(certificate), _, Some(key), _) => return mismatch(&certificate.contents, &key.contents).map(str::to_owned),
        (None, [], ..) => "failed to find any PEM data in certificate input".to_owned(),
        (None, [only], ..) if only.label.ends_with(KEY) => {
            "failed to find certificate PEM data in certificate input, but did find a private key; PEM inputs may have been switched"
                .to_owned()
        }
        (None, skipped, ..) => format!(
            r#"failed to find "CERTIFICATE" PEM block in certificate input after skipping PEM blocks of the following types: [{}]"#,
            labels(skipped)
        ),
        (.., []) => "failed to find any PEM data in key input".to_owned(),
        (.., [only]) if only.label == "CERTIFICATE" => {
            "found a certificate rather than a key in the PEM for the private key".to_owned()
        }
        (.., skipped) => format!(
            r#"failed to find PEM block with type ending in "{KEY}" in key input after skipping PEM blocks of the following types: [{}]"#,
            labels(skipped)
        ),
    };
    Some(format!("tls: {problem}"))
}

/// RSA and elliptic-curve private keys carry their public half, so no arithmetic is needed to compare them.
fn mismatch(certificate: &[u8], key: &[u8]) -> Option<&'static str> {
    let Ok((_, certificate)) = X509Certificate::from_der(certificate) else {
        return Some("x509: malformed certificate");
    };
    if !parse_der(key).is_ok_and(|(_, parsed)| parsed.as_sequence().is_ok()) {
        return Some("tls: failed to parse private key");
    }
    let holds = |public: &[u8]| public.len() <= 2048 && key.windows(public.len().max(1)).any(|part| part == public);
    let is_edwards = key.windows(ED25519.len()).take(16).any(|part| part == ED25519);
    let (same_type, same_key) = match certificate.public_key().parsed().ok()? {
        PublicKey::RSA(public) => (key.len() >= LEAST_RSA_BYTES, holds(public.modulus)),
        PublicKey::EC(point) => {
            (key.len() < LEAST_RSA_BYTES && !is_edwards, key.len() < LEAST_BYTES_WITH_POINT || holds(point.data()))
        }
        _ => (is_edwards, true),
    };
    match (same_type, same_key) {
        (false, _) => Some("tls: private key type does not match public key type"),
        (true, false) => Some("tls: private key does not match public key"),
        (true, true) => None,
    }
}
