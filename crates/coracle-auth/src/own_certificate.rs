//! A serving certificate that the user brings.

use coracle_object::text::to_base64;
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::authority::unusable;
use crate::{Credentials, KeyError, crypto_provider};

pub(crate) fn chain(pem: &str) -> Result<Vec<CertificateDer<'static>>, KeyError> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>().map_err(unusable)?;
    if chain.is_empty() { Err(unusable("it holds no PEM certificate")) } else { Ok(chain) }
}

/// The chain goes to every client, and its file may hold the private key too.
pub fn only_certificates(pem: &str) -> Result<String, KeyError> {
    Ok(chain(pem)?.iter().map(|certificate| certificate_pem(certificate)).collect())
}

pub fn certificate_pem(der: &[u8]) -> String {
    let encoded = to_base64(der);
    let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
}

impl Credentials {
    /// Refuses a key that TLS cannot use, or that is not the certificate's.
    pub fn matching(certificate: String, key: &str) -> Result<Credentials, KeyError> {
        let der = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| unusable("it holds no PEM private key"))?;
        match CertifiedKey::from_der(chain(&certificate)?, der, &crypto_provider()) {
            Ok(_) => Ok(Credentials { certificate, key: key.to_owned() }),
            Err(rustls::Error::InconsistentKeys(_)) => Err(unusable("it is not the key of the first certificate")),
            Err(error) => Err(unusable(error)),
        }
    }
}
