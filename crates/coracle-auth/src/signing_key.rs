//! The key that signs ServiceAccount tokens, and JSON Web Tokens made with it.

use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use coracle_object::{Value, json, value};
use rcgen::PublicKeyData as _;
use ring::rand::SystemRandom;
use ring::rsa::PublicKeyComponents;
use ring::signature::{self, EcdsaKeyPair, KeyPair as _, RsaKeyPair, UnparsedPublicKey};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject as _;

use crate::authority::{new_key, unusable};
use crate::{KeyError, write_private_file};

enum Pair {
    P256(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

/// ES256 with a P-256 key, RS256 with an RSA one.
pub struct SigningKey {
    pair: Pair,
    id: String,
}

/// The encoded public key, whose hash names the key.
struct RsaPublicKey<'a>(&'a [u8]);

impl rcgen::PublicKeyData for RsaPublicKey<'_> {
    fn der_bytes(&self) -> &[u8] {
        self.0
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_RSA_SHA256
    }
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

    pub fn load(file: &Path) -> Result<SigningKey, KeyError> {
        let key =
            std::fs::read_to_string(file).and_then(|pem| SigningKey::from_pem(&pem).map_err(std::io::Error::other));
        key.map_err(|source| KeyError::File { path: file.to_owned(), source })
    }

    pub fn load_or_generate(file: &Path) -> Result<SigningKey, KeyError> {
        if !file.exists() {
            let pem = new_key()?.serialize_pem();
            write_private_file(file, &pem, true).map_err(|source| KeyError::File { path: file.to_owned(), source })?;
        }
        SigningKey::load(file)
    }

    fn from_pem(pem: &str) -> Result<SigningKey, KeyError> {
        let wrong_kind = || unusable("not a P-256 key in PKCS#8, nor an RSA key of 2,048 bits or more");
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| wrong_kind())?;
        let der = key.secret_der();
        let (public, pair) = match RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)) {
            Ok(rsa) => (RsaPublicKey(rsa.public_key().as_ref()).subject_public_key_info(), Pair::Rsa(rsa)),
            Err(_) => {
                let pair =
                    EcdsaKeyPair::from_pkcs8(&signature::ECDSA_P256_SHA256_FIXED_SIGNING, der, &SystemRandom::new());
                let public = rcgen::KeyPair::try_from(der).map_err(|_| wrong_kind())?.subject_public_key_info();
                (public, Pair::P256(pair.map_err(|_| wrong_kind())?))
            }
        };
        Ok(SigningKey { pair, id: URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, &public)) })
    }

    pub fn algorithm(&self) -> &'static str {
        match self.pair {
            Pair::P256(_) => "ES256",
            Pair::Rsa(_) => "RS256",
        }
    }

    pub fn sign(&self, claims: &Value) -> Result<String, KeyError> {
        let part = |value: &Value| URL_SAFE_NO_PAD.encode(json::to_vec(value));
        let signed = format!("{}.{}", part(&value!({ "alg": self.algorithm(), "kid": &self.id })), part(claims));
        let signature = match &self.pair {
            Pair::P256(pair) => pair.sign(&SystemRandom::new(), signed.as_bytes()).map_err(unusable)?.as_ref().to_vec(),
            Pair::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(&signature::RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
                    .map_err(unusable)?;
                signature
            }
        };
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }

    /// The key alone decides the algorithm; the token's header is never believed.
    pub fn has_signed(&self, token: &str) -> bool {
        let Some((signed, signature)) = token.rsplit_once('.') else { return false };
        let public = match &self.pair {
            Pair::P256(pair) => UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_FIXED, pair.public_key().as_ref()),
            Pair::Rsa(pair) => {
                UnparsedPublicKey::new(&signature::RSA_PKCS1_2048_8192_SHA256, pair.public_key().as_ref())
            }
        };
        URL_SAFE_NO_PAD.decode(signature).is_ok_and(|signature| public.verify(signed.as_bytes(), &signature).is_ok())
    }

    /// The public key as a JSON Web Key.
    pub fn public_jwk(&self) -> Value {
        let encode = |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes);
        let mut key = match &self.pair {
            Pair::P256(pair) => {
                // An uncompressed point: a tag, and then both coordinates.
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                value!({ "kty": "EC", "crv": "P-256", "x": encode(x), "y": encode(y) })
            }
            Pair::Rsa(pair) => {
                let PublicKeyComponents::<Vec<u8>> { n, e } = pair.public().into();
                value!({ "kty": "RSA", "n": encode(&n), "e": encode(&e) })
            }
        };
        key.set("use", "sig");
        key.set("alg", self.algorithm());
        key.set("kid", &self.id);
        key
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_good_only_unchanged_and_under_its_own_key() {
        let (key, claims) = (SigningKey::generate().unwrap(), value!({ "sub": "a" }));
        let token = key.sign(&claims).unwrap();
        assert!(key.has_signed(&token));
        assert_eq!(unverified_claims(&token), Some(claims));
        assert!(!SigningKey::generate().unwrap().has_signed(&token));
        assert!(!key.has_signed(&token.replacen('.', ".e", 1)));
        assert!(!key.has_signed(&format!("{}.", token.rsplit_once('.').unwrap().0)));
    }
}
