//! TLS to the servers that the cluster calls.

mod complaints;
mod trust;

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub use self::complaints::handshake_failure;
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
