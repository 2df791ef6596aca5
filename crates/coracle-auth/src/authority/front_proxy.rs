//! The authority by which aggregated API servers know that a request's `X-Remote-*` headers come from this server.

use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use ring::hkdf::{HKDF_SHA256, Salt};

use super::{Authority, KeyError, unusable};

/// PKCS #8 for an Ed25519 key, up to its seed.
const KEY_PREFIX: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

impl Authority {
    /// It must differ from the cluster's own, or any client certificate could speak for anyone. Its key is derived
    /// from the cluster's and Ed25519 signs without chance, so every server and every start makes the same one.
    pub fn for_front_proxy(&self) -> Result<Authority, KeyError> {
        let mut seed = [0; 32];
        let secret = Salt::new(HKDF_SHA256, b"coracle").extract(&self.issuer.key().serialize_der());
        secret
            .expand(&[b"front-proxy-ca v1"], HKDF_SHA256)
            .and_then(|derived| derived.fill(&mut seed))
            .map_err(unusable)?;
        let key = KeyPair::try_from([&KEY_PREFIX[..], &seed].concat()).map_err(unusable)?;
        let mut params = CertificateParams::default();
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, "front-proxy-ca");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyCertSign];
        let certificate = params.self_signed(&key).map_err(unusable)?.pem();
        Ok(Authority { certificate, issuer: Issuer::new(params, key), validity: self.validity.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_front_proxy_authority_survives_a_restart_and_is_no_other_clusters() {
        let now = "2030-01-01T00:00:00Z".parse().unwrap();
        let keys = crate::ClusterKeys::generate(now).unwrap();
        let derived = |authority: Authority| authority.for_front_proxy().unwrap().certificate;
        let first = derived(keys.parse().unwrap().0);
        assert_eq!(first, derived(keys.parse().unwrap().0));
        assert_ne!(first, derived(Authority::generate(now).unwrap()));
    }
}
