//! X.509 version 1 client certificates. `openssl x509 -req` makes them unless it is given extensions, and Go accepts
//! them, but rustls does not read them.

use rustls::DigitallySignedStruct;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::verify_tls13_signature_with_raw_key;
use rustls::pki_types::CertificateDer;
use x509_parser::oid_registry::{OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA};
use x509_parser::parse_x509_certificate;
use x509_parser::prelude::{X509Certificate, X509Version};

use crate::crypto_provider;

/// Whether it is of version 1, and one of the authorities signed it directly, and not with SHA-1.
pub(crate) fn is_signed_by_any(leaf: &X509Certificate, authorities: &[CertificateDer]) -> bool {
    let has_signed = |(_, authority): (_, X509Certificate)| {
        authority.subject().as_raw() == leaf.issuer().as_raw()
            && (authority.is_ca() || authority.version() == X509Version::V1)
            && matches!(authority.name_constraints(), Ok(None))
            && leaf.verify_signature(Some(authority.public_key())).is_ok()
    };
    leaf.version() == X509Version::V1
        && ![OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA].contains(&leaf.signature_algorithm.algorithm)
        && authorities.iter().any(|authority| parse_x509_certificate(authority).is_ok_and(has_signed))
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_authority_that_signed_it_vouches_for_it() {
        // A user's, its authority's, and that of another authority of the same name.
        let all = crate::own_certificate::chain(include_str!("version_one/test_certificates.pem")).unwrap();
        let (_, user) = parse_x509_certificate(&all[0]).unwrap();
        assert!(is_signed_by_any(&user, &all[1..]));
        assert!(!is_signed_by_any(&user, &all[2..]));
    }
}
