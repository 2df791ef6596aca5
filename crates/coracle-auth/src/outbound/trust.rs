//! Which servers' certificates are believed.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::crypto_provider;

#[derive(Debug)]
pub(super) struct Trust {
    /// `None` trusts anyone, for those who ask for that.
    bundle: Option<Bundle>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// As Go does, it also trusts a server whose own certificate is in the bundle, whoever signed that.
#[derive(Debug)]
struct Bundle {
    certificates: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl Trust {
    pub fn in_bundle(pem: Option<&[u8]>) -> Result<Trust, String> {
        let algorithms = crypto_provider().signature_verification_algorithms;
        Ok(Trust { bundle: pem.map(trusting).transpose()?, algorithms })
    }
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

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(bundle) = &self.bundle else { return Ok(ServerCertVerified::assertion()) };
        if !bundle.certificates.iter().any(|trusted| trusted == leaf) {
            return bundle.chains.verify_server_cert(leaf, intermediates, name, ocsp_response, now);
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
        verify_tls12_signature(message, leaf, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, leaf, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
