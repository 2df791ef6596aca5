//! The keys that a Pod may have a certificate for, and the proof that it holds one.

use ring::digest::{SHA256, SHA256_OUTPUT_LEN, digest};
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use x509_parser::num_bigint::BigUint;
use x509_parser::oid_registry::{OID_EC_P256, OID_NIST_EC_P384, OID_NIST_EC_P521, OID_SIG_ED25519};
use x509_parser::public_key::PublicKey;
use x509_parser::x509::SubjectPublicKeyInfo;

pub(super) enum Key<'a> {
    Rsa {
        modulus: BigUint,
        exponent: BigUint,
    },
    Verifiable(&'static dyn VerificationAlgorithm, &'a [u8]),
    /// Valid, but beyond the verifier.
    P521,
}

/// What to show of a key that is refused, if not the key itself, and why it is.
pub(super) type Refusal = (Option<String>, &'static str);

impl<'a> Key<'a> {
    pub fn of(info: &'a SubjectPublicKeyInfo) -> Result<Key<'a>, Refusal> {
        let bytes = &*info.subject_public_key.data;
        match info.parsed() {
            _ if info.algorithm.algorithm == OID_SIG_ED25519 => Ok(Key::Verifiable(&signature::ED25519, bytes)),
            Ok(PublicKey::EC(point)) => match info.algorithm.parameters.as_ref().and_then(|it| it.as_oid().ok()) {
                Some(curve) if curve == OID_EC_P256 => Ok(Key::Verifiable(&signature::ECDSA_P256_SHA256_ASN1, bytes)),
                Some(curve) if curve == OID_NIST_EC_P384 => {
                    Ok(Key::Verifiable(&signature::ECDSA_P384_SHA256_ASN1, bytes))
                }
                Some(curve) if curve == OID_NIST_EC_P521 => Ok(Key::P521),
                _ => Err((
                    Some(format!("curve P-{}", point.key_size())),
                    "elliptic public keys must use curve P256 or P384",
                )),
            },
            Ok(PublicKey::RSA(key)) => {
                let (modulus, exponent) = (BigUint::from_bytes_be(key.modulus), BigUint::from_bytes_be(key.exponent));
                match modulus.bits().next_multiple_of(8) {
                    _ if exponent.bits() > 64 => Err((None, "must be a valid PKIX-serialized public key")),
                    3072 | 4096 => Ok(Key::Rsa { modulus, exponent }),
                    bits => Err((Some(format!("{bits}-bit modulus")), "RSA keys must have modulus size 3072 or 4096")),
                }
            }
            _ => Err((None, "unknown public key type; supported types are Ed25519, ECDSA, and RSA")),
        }
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        match self {
            Key::Verifiable(algorithm, key) => {
                UnparsedPublicKey::new(*algorithm, key).verify(message, signature).is_ok()
            }
            Key::Rsa { modulus, exponent } => {
                let number = BigUint::from_bytes_be(signature);
                number < *modulus && is_pss_encoding(message, &number.modpow(exponent, modulus), modulus.bits() - 1)
            }
            Key::P521 => true,
        }
    }
}

/// EMSA-PSS-VERIFY of RFC 8017 with SHA-256, for a salt of any length. A kubelet's is as long as can be, and ring takes
/// only one as long as the digest.
fn is_pss_encoding(message: &[u8], encoded: &BigUint, bits: u64) -> bool {
    if encoded.bits() > bits {
        return false;
    }
    let (bytes, length) = (encoded.to_bytes_be(), bits.div_ceil(8) as usize);
    let padded = [vec![0; length - bytes.len()], bytes].concat();
    let Some((0xbc, body)) = padded.split_last() else { return false };
    let (masked, hash) = body.split_at(body.len() - SHA256_OUTPUT_LEN);
    let mask = (0_u32..).flat_map(|count| digest(&SHA256, &[hash, &count.to_be_bytes()].concat()).as_ref().to_vec());
    let mut block: Vec<u8> = masked.iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect();
    block[0] &= 0xff >> (length as u64 * 8 - bits);
    let Some(separator) = block.iter().position(|byte| *byte != 0).filter(|place| block[*place] == 1) else {
        return false;
    };
    let salted = [&[0; 8], digest(&SHA256, message).as_ref(), &block[separator + 1..]].concat();
    digest(&SHA256, &salted).as_ref() == hash
}
