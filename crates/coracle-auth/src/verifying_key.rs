//! The public keys that ServiceAccount tokens are checked with.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use coracle_object::{Value, value};
use rcgen::PublicKeyData;
use ring::digest::{SHA256, digest};
use ring::signature::{self, UnparsedPublicKey};
use x509_parser::oid_registry::OID_EC_P256;
use x509_parser::pem::Pem;
use x509_parser::prelude::{FromDer as _, SubjectPublicKeyInfo};
use x509_parser::public_key::{PublicKey, RSAPublicKey};

use crate::authority::unusable;
use crate::{KeyError, SigningKey};

#[derive(Clone, Debug, PartialEq)]
pub enum VerifyingKey {
    /// An uncompressed point: a tag, and then both coordinates.
    P256([u8; 65]),
    /// In PKCS#1.
    Rsa(Vec<u8>),
}

impl PublicKeyData for VerifyingKey {
    fn der_bytes(&self) -> &[u8] {
        match self {
            VerifyingKey::P256(point) => point,
            VerifyingKey::Rsa(encoded) => encoded,
        }
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        match self {
            VerifyingKey::P256(_) => &rcgen::PKCS_ECDSA_P256_SHA256,
            VerifyingKey::Rsa(_) => &rcgen::PKCS_RSA_SHA256,
        }
    }
}

impl VerifyingKey {
    /// The key of each certificate, public key and private key in PEM text.
    pub fn all_in(pem: &str) -> Result<Vec<VerifyingKey>, KeyError> {
        let mut keys = Vec::new();
        for block in Pem::iter_from_buffer(pem.as_bytes()) {
            let block = block.map_err(unusable)?;
            let der = block.contents.as_slice();
            let key = match block.label.as_str() {
                "CERTIFICATE" => block.parse_x509().ok().and_then(|found| Self::described(found.public_key())),
                "PUBLIC KEY" => SubjectPublicKeyInfo::from_der(der).ok().and_then(|(_, info)| Self::described(&info)),
                "RSA PUBLIC KEY" => RSAPublicKey::from_der(der).ok().map(|_| VerifyingKey::Rsa(der.to_vec())),
                "EC PARAMETERS" => continue,
                _ => SigningKey::from_der(der).map(|private| private.public().clone()),
            };
            keys.push(key.ok_or_else(|| unusable(format!("its {} is neither RSA nor P-256", block.label)))?);
        }
        if keys.is_empty() { Err(unusable("it holds no PEM key or certificate")) } else { Ok(keys) }
    }

    fn described(info: &SubjectPublicKeyInfo) -> Option<VerifyingKey> {
        let curve = info.algorithm.parameters().and_then(|parameters| parameters.as_oid().ok());
        match info.parsed().ok()? {
            PublicKey::RSA(_) => Some(VerifyingKey::Rsa(info.subject_public_key.data.to_vec())),
            PublicKey::EC(point) if curve == Some(OID_EC_P256) => point.data().try_into().ok().map(VerifyingKey::P256),
            _ => None,
        }
    }

    pub fn algorithm(&self) -> &'static str {
        match self {
            VerifyingKey::P256(_) => "ES256",
            VerifyingKey::Rsa(_) => "RS256",
        }
    }

    pub(crate) fn id(&self) -> String {
        URL_SAFE_NO_PAD.encode(digest(&SHA256, &self.subject_public_key_info()))
    }

    /// The key alone decides the algorithm; the token's header is never believed.
    pub fn has_signed(&self, token: &str) -> bool {
        let Some((signed, signature)) = token.rsplit_once('.') else { return false };
        let public = match self {
            VerifyingKey::P256(_) => UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_FIXED, self.der_bytes()),
            VerifyingKey::Rsa(_) => UnparsedPublicKey::new(&signature::RSA_PKCS1_2048_8192_SHA256, self.der_bytes()),
        };
        URL_SAFE_NO_PAD.decode(signature).is_ok_and(|signature| public.verify(signed.as_bytes(), &signature).is_ok())
    }

    /// As a JSON Web Key.
    pub fn jwk(&self) -> Value {
        let encode = |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes);
        let mut key = match self {
            VerifyingKey::P256(point) => {
                value!({ "kty": "EC", "crv": "P-256", "x": encode(&point[1..33]), "y": encode(&point[33..]) })
            }
            VerifyingKey::Rsa(encoded) => {
                let parts = RSAPublicKey::from_der(encoded).map(|(_, key)| [key.modulus, key.exponent]);
                let [n, e] =
                    parts.unwrap_or_default().map(|number| encode(number.strip_prefix(&[0]).unwrap_or(number)));
                value!({ "kty": "RSA", "n": n, "e": e })
            }
        };
        key.set("use", "sig");
        key.set("alg", self.algorithm());
        key.set("kid", self.id());
        key
    }
}
