//! Why a server's certificate is of no use, in the words that operators' documentation quotes from Go.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{AlertDescription, CertificateError as Problem, Error, OtherError};
use x509_parser::public_key::PublicKey;

/// What ring has.
const KEYS: &str = "its key must be RSA of 2,048 bits or more, P-256, P-384 or Ed25519";

/// Refuses what rustls would too, but for a reason that misleads.
pub(super) fn check_plain_flaws(leaf: &CertificateDer, name: &ServerName) -> Result<(), Error> {
    let Ok((_, parsed)) = x509_parser::parse_x509_certificate(leaf) else { return Ok(()) };
    let is_its_common_name = parsed.subject().iter_common_name().any(|own| own.as_str() == Ok(&*name.to_str()));
    let flaw = match (parsed.public_key().parsed(), parsed.subject_alternative_name()) {
        (Ok(PublicKey::RSA(key)), _) if key.key_size() < 2040 => KEYS,
        (_, Ok(None)) if is_its_common_name => "certificate relies on legacy Common Name field, use SANs instead",
        _ => return Ok(()),
    };
    Err(Problem::Other(OtherError(Arc::from(Box::<dyn std::error::Error + Send + Sync>::from(flaw)))).into())
}

/// A failed handshake with `server`.
pub fn handshake_failure(error: &std::io::Error, server: &str) -> String {
    let problem = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(problem)) => problem,
        Some(Error::InvalidMessage(_)) => return "http: server gave HTTP response to HTTPS client".into(),
        Some(Error::AlertReceived(AlertDescription::HandshakeFailure)) => {
            return format!("remote error: tls: handshake failure (it must offer ECDHE with an AEAD, and {KEYS})");
        }
        _ => return format!("tls: {error}"),
    };
    let detail = match problem {
        Problem::UnknownIssuer | Problem::BadSignature => "certificate signed by unknown authority".into(),
        Problem::Expired
        | Problem::ExpiredContext { .. }
        | Problem::NotValidYet
        | Problem::NotValidYetContext { .. } => "certificate has expired or is not yet valid".into(),
        Problem::InvalidPurpose | Problem::InvalidPurposeContext { .. } => {
            "certificate specifies an incompatible key usage".into()
        }
        Problem::UnsupportedSignatureAlgorithmContext { .. }
        | Problem::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            format!("cannot verify signature: algorithm unimplemented (its issuer should use SHA-256, and {KEYS})")
        }
        Problem::NotValidForName => wrong_name(&[], server),
        Problem::NotValidForNameContext { presented, .. } => wrong_name(presented, server),
        Problem::Other(other) => other.to_string(),
        other => other.to_string(),
    };
    format!("tls: failed to verify certificate: x509: {detail}")
}

/// rustls presents a name as `DnsName("a")` or `IpAddress(::1)`.
fn wrong_name(presented: &[String], server: &str) -> String {
    let is_address = server.parse::<IpAddr>().is_ok();
    let kind = if is_address { "IpAddress(" } else { "DnsName(" };
    let names: Vec<_> =
        presented.iter().filter_map(|name| Some(name.strip_prefix(kind)?.trim_matches(['"', ')']))).collect();
    match (names.is_empty(), is_address) {
        (false, _) => format!("certificate is valid for {}, not {server}", names.join(", ")),
        (true, true) => format!("cannot validate certificate for {server} because it doesn't contain any IP SANs"),
        (true, false) => format!("certificate is not valid for any names, but wanted to match {server}"),
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, DnType, KeyPair};
    use rustls::client::danger::ServerCertVerifier as _;
    use rustls::pki_types::UnixTime;

    use super::*;

    #[test]
    fn a_missing_name_is_told_as_go_tells_it() {
        for (names, server, expected) in [
            (&[][..], "hook", "certificate relies on legacy Common Name field, use SANs instead"),
            (&["a", "b", "10.0.0.1"], "hook", "certificate is valid for a, b, not hook"),
            (&["a", "10.0.0.1"], "10.0.0.2", "certificate is valid for 10.0.0.1, not 10.0.0.2"),
            (&["a"], "10.0.0.2", "cannot validate certificate for 10.0.0.2 because it doesn't contain any IP SANs"),
        ] {
            let mut params =
                CertificateParams::new(Vec::from_iter(names.iter().map(|it: &&str| it.to_string()))).unwrap();
            params.distinguished_name.push(DnType::CommonName, "hook");
            let own = params.self_signed(&KeyPair::generate().unwrap()).unwrap();
            let bundle = crate::outbound::Trust::in_bundle(Some(own.pem().as_bytes())).unwrap();
            let now = UnixTime::since_unix_epoch(std::time::Duration::from_secs(1_900_000_000));
            let refusal = bundle.verify_server_cert(own.der(), &[], &server.try_into().unwrap(), &[], now).unwrap_err();
            let told = handshake_failure(&std::io::Error::other(refusal), server);
            assert_eq!(told, format!("tls: failed to verify certificate: x509: {expected}"));
        }
    }
}
