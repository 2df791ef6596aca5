//! X.509 version 1 client certificates. `openssl x509 -req` makes them unless it is given extensions, and Go accepts
//! them, but rustls does not read them.

use rustls::DigitallySignedStruct;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::verify_tls13_signature_with_raw_key;
use rustls::pki_types::CertificateDer;
use x509_parser::parse_x509_certificate;
use x509_parser::prelude::X509Version;

use crate::crypto_provider;

/// Checks that the client holds the certificate's key. `None` if the certificate is of another version.
pub(crate) fn verify_handshake(
    message: &[u8],
    certificate: &CertificateDer,
    signature: &DigitallySignedStruct,
) -> Option<Result<HandshakeSignatureValid, rustls::Error>> {
    let (_, parsed) = parse_x509_certificate(certificate).ok().filter(|(_, it)| it.version() == X509Version::V1)?;
    let algorithms = crypto_provider().signature_verification_algorithms;
    // TLS 1.2 signs in the same way, in the schemes that the two share.
    Some(verify_tls13_signature_with_raw_key(message, &parsed.public_key().raw.into(), signature, &algorithms))
}
