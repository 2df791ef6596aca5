//! The PEM text in a request and in its answer. Both arrive in base64.

use coracle_object::text::{from_base64, quote};
use x509_parser::error::X509Error;
use x509_parser::pem::Pem;
use x509_parser::prelude::{FromDer, X509Certificate, X509CertificationRequest};

fn blocks(encoded: &str) -> Vec<Pem> {
    Pem::iter_from_buffer(&from_base64(encoded).unwrap_or_default()).map_while(Result::ok).collect()
}

/// The first block must be a request that its own key has signed.
pub(super) fn check_request(encoded: &str) -> Result<(), String> {
    let blocks = blocks(encoded);
    let block = blocks.first().filter(|block| block.label == "CERTIFICATE REQUEST");
    let block = block.ok_or("PEM block type must be CERTIFICATE REQUEST")?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents)
        .map_err(|problem| format!("asn1: syntax error: {problem}"))?;
    match request.verify_signature() {
        // P-521 is valid, but beyond the verifier.
        Ok(()) | Err(X509Error::SignatureUnsupportedAlgorithm) => Ok(()),
        Err(_) => Err(match request.certification_request_info.subject_pki.parsed() {
            Ok(x509_parser::public_key::PublicKey::RSA(_)) => "crypto/rsa: verification error",
            Ok(x509_parser::public_key::PublicKey::EC(_)) => "x509: ECDSA verification failure",
            _ => "x509: Ed25519 verification failure",
        }
        .to_owned()),
    }
}

pub(super) fn check_certificates(encoded: &str) -> Result<(), String> {
    let blocks = blocks(encoded);
    for block in &blocks {
        if block.label != "CERTIFICATE" {
            return Err(format!("only CERTIFICATE PEM blocks are allowed, found {}", quote(&block.label)));
        }
        if block.contents.is_empty() {
            return Err("found CERTIFICATE PEM block containing 0 certificates".to_owned());
        }
        X509Certificate::from_der(&block.contents).map_err(|_| "x509: malformed certificate")?;
    }
    if blocks.is_empty() { Err("must contain at least one CERTIFICATE PEM block".to_owned()) } else { Ok(()) }
}
