//! TLS to the servers that the cluster calls.

mod trust;

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{CertificateError, ClientConfig};

use self::trust::Trust;
use crate::{Credentials, crypto_provider};

/// Trusts the PEM certificates in `bundle`: the system's when it is empty, and anyone when there is none.
pub fn client_config(bundle: Option<&[u8]>, own: Option<&Credentials>) -> Result<ClientConfig, String> {
    let verifier = Arc::new(Trust::in_bundle(bundle)?);
    let builder = ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(verifier);
    let Some(own) = own else { return Ok(builder.with_no_client_auth()) };
    let chain = CertificateDer::pem_slice_iter(own.certificate.as_bytes()).flatten().collect();
    let key = PrivateKeyDer::from_pem_slice(own.key.as_bytes()).map_err(|error| error.to_string())?;
    builder.with_client_auth_cert(chain, key).map_err(|error| error.to_string())
}

/// A failed handshake, in the words that operators' documentation quotes from Go.
pub fn handshake_failure(error: &std::io::Error, server: &str) -> String {
    use CertificateError as Problem;
    let problem = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(problem)) => problem,
        Some(rustls::Error::InvalidMessage(_)) => return "http: server gave HTTP response to HTTPS client".into(),
        _ => return format!("tls: {error}"),
    };
    let detail = match problem {
        Problem::UnknownIssuer | Problem::BadSignature => "certificate signed by unknown authority".into(),
        Problem::Expired
        | Problem::ExpiredContext { .. }
        | Problem::NotValidYet
        | Problem::NotValidYetContext { .. } => "certificate has expired or is not yet valid".into(),
        Problem::NotValidForNameContext { presented, .. } if !presented.is_empty() => {
            let names = presented.iter().map(|name| name.split(['(', ')']).nth(1).unwrap_or(name).trim_matches('"'));
            format!("certificate is valid for {}, not {server}", names.collect::<Vec<_>>().join(", "))
        }
        Problem::NotValidForName | Problem::NotValidForNameContext { .. } => {
            format!("certificate is not valid for any names, but wanted to match {server}")
        }
        other => other.to_string(),
    };
    format!("tls: failed to verify certificate: x509: {detail}")
}
