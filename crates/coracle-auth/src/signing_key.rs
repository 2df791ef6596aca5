//! The key that signs ServiceAccount tokens, and JSON Web Tokens made with it.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use coracle_object::{Value, json, value};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair as _, RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject as _;

use crate::authority::{new_key, unusable};
use crate::{KeyError, VerifyingKey};

enum Pair {
    P256(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

/// ES256 with a P-256 key, RS256 with an RSA one.
pub struct SigningKey {
    pair: Pair,
    public: VerifyingKey,
    id: String,
}

/// A token's claims, before anyone has checked that they were signed.
pub fn unverified_claims(token: &str) -> Option<Value> {
    let [_, claims, _] = token.splitn(4, '.').collect::<Vec<_>>()[..] else { return None };
    json::from_slice(&URL_SAFE_NO_PAD.decode(claims).ok()?).ok()
}

impl SigningKey {
    pub fn generate() -> Result<SigningKey, KeyError> {
        SigningKey::from_pem(&new_key()?.serialize_pem())
    }

    pub fn from_pem(pem: &str) -> Result<SigningKey, KeyError> {
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok();
        key.and_then(|key| SigningKey::from_der(key.secret_der()))
            .ok_or_else(|| unusable("not a P-256 private key, nor an RSA one of 2,048 bits or more"))
    }

    /// Reads PKCS#8, PKCS#1 and SEC1.
    pub(crate) fn from_der(der: &[u8]) -> Option<SigningKey> {
        let p256 =
            |der: &[u8]| EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, der, &SystemRandom::new()).ok();
        let (public, pair) = match RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)) {
            Ok(pair) => (VerifyingKey::Rsa(pair.public_key().as_ref().to_vec()), Pair::Rsa(pair)),
            Err(_) => {
                let pair = p256(der).or_else(|| p256(&p256_in_pkcs8(der)?))?;
                (VerifyingKey::P256(pair.public_key().as_ref().try_into().ok()?), Pair::P256(pair))
            }
        };
        Some(SigningKey { pair, id: public.id(), public })
    }

    pub fn public(&self) -> &VerifyingKey {
        &self.public
    }

    pub fn sign(&self, claims: &Value) -> Result<String, KeyError> {
        let part = |value: &Value| URL_SAFE_NO_PAD.encode(json::to_vec(value));
        let signed = format!("{}.{}", part(&value!({ "alg": self.public.algorithm(), "kid": &self.id })), part(claims));
        let signature = match &self.pair {
            Pair::P256(pair) => pair.sign(&SystemRandom::new(), signed.as_bytes()).map_err(unusable)?.as_ref().to_vec(),
            Pair::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
                    .map_err(unusable)?;
                signature
            }
        };
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}

/// ring reads an elliptic key only in PKCS#8, which is SEC1 behind a header that names the curve.
fn p256_in_pkcs8(sec1: &[u8]) -> Option<Vec<u8>> {
    const HEADER: &[u8] =
        b"\x02\x01\x00\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
    let tagged = |tag: u8, content: &[u8]| match u8::try_from(content.len()).ok()? {
        short @ ..0x80 => Some([&[tag, short], content].concat()),
        long => Some([&[tag, 0x81, long], content].concat()),
    };
    tagged(0x30, &[HEADER, &tagged(0x04, sec1)?].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made by OpenSSL for these tests, and used nowhere else.
    const RSA_PKCS1: &str = include_str!("signing_key/test_rsa_pkcs1.pem");
    const RSA_PKCS8: &str = include_str!("signing_key/test_rsa_pkcs8.pem");
    const P256_SEC1: &str = include_str!("signing_key/test_p256_sec1.pem");
    /// The RSA key as a public key in both forms, and then the P-256 one as a public key and in a certificate.
    const PUBLIC: &str = include_str!("signing_key/test_public.pem");

    #[test]
    fn a_token_is_good_only_unchanged_and_under_its_own_key() {
        let generated = new_key().unwrap().serialize_pem();
        for (pem, algorithm) in
            [(&*generated, "ES256"), (P256_SEC1, "ES256"), (RSA_PKCS1, "RS256"), (RSA_PKCS8, "RS256")]
        {
            let (key, claims) = (SigningKey::from_pem(pem).unwrap(), value!({ "sub": "a" }));
            let token = key.sign(&claims).unwrap();
            let header = json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').next().unwrap()).unwrap()).unwrap();
            assert_eq!(header, value!({ "alg": algorithm, "kid": &key.public.jwk()["kid"] }));
            assert!(key.public.has_signed(&token));
            assert_eq!(unverified_claims(&token), Some(claims));
            assert!(!SigningKey::generate().unwrap().public.has_signed(&token));
            assert!(!key.public.has_signed(&token.replacen('.', ".e", 1)));
            assert!(!key.public.has_signed(&format!("{}.", token.rsplit_once('.').unwrap().0)));
        }
    }

    #[test]
    fn a_public_key_is_found_in_every_form_that_holds_it() {
        let [rsa, p256] = [RSA_PKCS1, P256_SEC1].map(|pem| SigningKey::from_pem(pem).unwrap().public);
        let found = VerifyingKey::all_in(&[PUBLIC, RSA_PKCS8, P256_SEC1].concat()).unwrap();
        assert_eq!(Vec::from_iter(&found), [&rsa, &rsa, &p256, &p256, &rsa, &p256]);
        assert_eq!((rsa.jwk()["e"].str(), rsa.jwk()["n"].str().len()), ("AQAB", 342));
        assert!(VerifyingKey::all_in("no key").is_err() && SigningKey::from_pem(PUBLIC).is_err());
    }
}
