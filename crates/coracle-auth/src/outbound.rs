//! TLS to the servers that the cluster calls.

mod complaints;
mod trust;

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, Error, InconsistentKeys};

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
    let key = crypto_provider().key_provider.load_private_key(key).map_err(|error| error.to_string())?;
    let own = CertifiedKey::new(chain, key);
    match own.keys_match() {
        Err(error @ (Error::InconsistentKeys(InconsistentKeys::KeyMismatch) | Error::NoCertificatesPresented)) => {
            Err(error.to_string())
        }
        // rustls cannot read a certificate of version 1, which is for the server to judge.
        _ => Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own)))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_may_show_a_version_1_certificate_but_not_that_of_another_key() {
        let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
        let is_taken = |certificate| client_config(None, Some(&Credentials { certificate, key: key.clone() })).is_ok();
        assert!(is_taken(include_str!("trusted/test_version_one.pem").into()));
        assert!(!is_taken(rcgen::generate_simple_self_signed([]).unwrap().cert.pem()));
    }
}
