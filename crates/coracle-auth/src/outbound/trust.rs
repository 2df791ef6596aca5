//! Which servers' certificates are believed.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_name;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, SignatureScheme};

use super::complaints::check_plain_flaws;
use crate::crypto_provider;
use crate::trusted::{Purpose, Trusted};

#[derive(Debug)]
pub(super) struct Trust {
    /// `None` trusts anyone, for those who ask for that. Since any key will do then, nothing checks that the server
    /// holds it, which rustls could not for a certificate of version 1 or a key that ring lacks.
    bundle: Option<Trusted>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    pub fn in_bundle(pem: Option<&[u8]>) -> Result<Trust, String> {
        let algorithms = crypto_provider().signature_verification_algorithms;
        Ok(Trust { bundle: pem.map(trusting).transpose()?, algorithms })
    }
}

fn trusting(bundle: &[u8]) -> Result<Trusted, String> {
    let (certificates, problem) = match bundle {
        [] => (rustls_native_certs::load_native_certs().certs, "caBundle is empty, and the system has none"),
        _ => (CertificateDer::pem_slice_iter(bundle).flatten().collect(), "unable to parse bytes as PEM block"),
    };
    Trusted::new(certificates).ok_or_else(|| format!("unable to load root certificates: {problem}"))
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(bundle) = &self.bundle else { return Ok(ServerCertVerified::assertion()) };
        check_plain_flaws(leaf, name)?;
        bundle.verify(leaf, intermediates, Purpose::Server, now)?;
        verify_server_name(&ParsedCertificate::try_from(leaf)?, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.bundle {
            Some(_) => verify_tls12_signature(message, leaf, signed, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.bundle {
            Some(_) => verify_tls13_signature(message, leaf, signed, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let unchecked = self.bundle.is_none().then_some(SignatureScheme::ECDSA_NISTP521_SHA512);
        self.algorithms.supported_schemes().into_iter().chain(unchecked).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rustls::sign::{CertifiedKey, SingleCertAndKey};
    use rustls::{ClientConnection, Connection, ServerConfig, ServerConnection};

    #[test]
    fn a_server_that_is_not_verified_may_show_a_version_1_certificate() {
        let (provider, key) = (crate::crypto_provider(), rcgen::KeyPair::generate().unwrap().serialize_der());
        let chain = crate::own_certificate::chain(include_str!("../trusted/test_version_one.pem")).unwrap();
        let own = CertifiedKey::new(chain, provider.key_provider.load_private_key(key.try_into().unwrap()).unwrap());
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth().with_cert_resolver(Arc::new(SingleCertAndKey::from(own)));
        let mut to = Connection::from(ServerConnection::new(config.into()).unwrap());
        let config = crate::client_config(None, None).unwrap();
        let mut from = Connection::from(ClientConnection::new(config.into(), "pod".try_into().unwrap()).unwrap());
        for _ in 0..3 {
            let mut flight = Vec::new();
            from.write_tls(&mut flight).unwrap();
            to.read_tls(&mut flight.as_slice()).unwrap();
            to.process_new_packets().unwrap();
            (from, to) = (to, from);
        }
        assert!(!from.is_handshaking() && !to.is_handshaking());
    }
}
