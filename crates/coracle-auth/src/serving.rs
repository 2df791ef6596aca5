//! Serving TLS, with a certificate that can be replaced while the server runs.

use std::sync::Arc;

use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::cipher_suite::TLS13_AES_128_GCM_SHA256;
use rustls::crypto::ring::kx_group::{SECP256R1, X25519};
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::authority::unusable;
use crate::{ClientCertificates, Credentials, KeyError, crypto_provider};

#[derive(Debug)]
pub struct ServingCertificate(RwLock<Arc<CertifiedKey>>);

fn load(own: &Credentials) -> Result<Arc<CertifiedKey>, KeyError> {
    let chain =
        CertificateDer::pem_slice_iter(own.certificate.as_bytes()).collect::<Result<_, _>>().map_err(unusable)?;
    let key = PrivateKeyDer::from_pem_slice(own.key.as_bytes()).map_err(unusable)?;
    CertifiedKey::from_der(chain, key, &crypto_provider()).map(Arc::new).map_err(unusable)
}

impl ServingCertificate {
    pub fn new(own: &Credentials) -> Result<Arc<ServingCertificate>, KeyError> {
        Ok(Arc::new(ServingCertificate(RwLock::new(load(own)?))))
    }

    /// Connections that are open stay open.
    pub fn replace(&self, own: &Credentials) -> Result<(), KeyError> {
        *self.0.write() = load(own)?;
        Ok(())
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.0.read().clone())
    }
}

pub fn server_config(own: Arc<ServingCertificate>, clients: Arc<ClientCertificates>) -> Result<ServerConfig, KeyError> {
    // Given P-384 too, rustls picks it for every client: a second round trip, and most of a handshake's time.
    let mut provider = CryptoProvider { kx_groups: vec![X25519, SECP256R1], ..Arc::unwrap_or_clone(crypto_provider()) };
    // Upstream's choice too. Processors have instructions for its hash, unlike for SHA-384.
    provider.cipher_suites.sort_by_key(|suite| *suite != TLS13_AES_128_GCM_SHA256);
    let builder = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let mut config = builder.map_err(unusable)?.with_client_cert_verifier(clients).with_cert_resolver(own);
    config.ignore_client_order = true;
    // client-go keeps no sessions, so for most clients tickets would be wasted.
    config.send_tls13_tickets = 0;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}
