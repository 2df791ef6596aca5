//! TLS to the servers that the cluster calls.

mod anyone;

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use self::anyone::Anyone;
use crate::{Credentials, crypto_provider};

/// As Go does, it also trusts a server whose own certificate is in the bundle, whoever signed that.
#[derive(Debug)]
struct Bundle {
    certificates: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

/// Trusts the PEM certificates in `bundle`: the system's when it is empty, and anyone when there is none.
pub fn client_config(bundle: Option<&[u8]>, own: Option<&Credentials>) -> Result<ClientConfig, String> {
    let verifier: Arc<dyn ServerCertVerifier> = match bundle {
        Some(bundle) => Arc::new(trusting(bundle)?),
        None => Arc::new(Anyone(crypto_provider().signature_verification_algorithms)),
    };
    let builder = ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(verifier);
    let Some(own) = own else { return Ok(builder.with_no_client_auth()) };
    let chain = CertificateDer::pem_slice_iter(own.certificate.as_bytes()).flatten().collect();
    let key = PrivateKeyDer::from_pem_slice(own.key.as_bytes()).map_err(|error| error.to_string())?;
    builder.with_client_auth_cert(chain, key).map_err(|error| error.to_string())
}

fn trusting(bundle: &[u8]) -> Result<Bundle, String> {
    let (certificates, problem) = match bundle {
        [] => (rustls_native_certs::load_native_certs().certs, "caBundle is empty, and the system has none"),
        _ => (CertificateDer::pem_slice_iter(bundle).flatten().collect(), "unable to parse bytes as PEM block"),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.iter().cloned());
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto_provider()).build();
    let chains = chains.map_err(|_| format!("unable to load root certificates: {problem}"))?;
    Ok(Bundle { certificates, chains })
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

impl ServerCertVerifier for Bundle {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if !self.certificates.iter().any(|trusted| trusted == leaf) {
            return self.chains.verify_server_cert(leaf, intermediates, name, ocsp_response, now);
        }
        let (_, parsed) = x509_parser::parse_x509_certificate(leaf).map_err(|_| CertificateError::BadEncoding)?;
        let lifetime = parsed.validity().not_before.timestamp()..=parsed.validity().not_after.timestamp();
        if !lifetime.contains(&now.as_secs().cast_signed()) {
            return Err(CertificateError::Expired.into());
        }
        verify_server_name(&ParsedCertificate::try_from(leaf)?, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
