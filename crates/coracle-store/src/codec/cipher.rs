//! The providers. What one encrypts is `k8s:enc:PROVIDER:v1:KEY:`, a random nonce and the ciphertext, as upstream.

use std::sync::Arc;

use aes::{Aes128, Aes192, Aes256};
use aes_gcm::AesGcm;
use aes_gcm::aead::consts::U12;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, InnerIvInit};
use crypto_secretbox::XSalsa20Poly1305;
use crypto_secretbox::aead::{Aead as _, KeyInit as _};
use ring::digest::{Digest, SHA256, digest};
use ring::rand::{SecureRandom as _, SystemRandom};

pub(super) const ENCRYPTED: &str = "k8s:enc:";

#[derive(Clone)]
pub(super) enum Provider {
    Identity,
    Key(Arc<Secret>),
}

pub(super) struct Secret {
    prefix: String,
    cipher: Box<dyn Cipher>,
    /// Of the name and the key.
    pub digest: Digest,
}

/// Long enough for every cipher. It may be used again only for the very same text.
#[derive(Clone)]
pub(crate) struct Nonce([u8; 24]);

impl Nonce {
    /// Not from `Entropy`, whose seed may be known or used twice.
    pub(super) fn random() -> Option<Nonce> {
        let mut bytes = [0; 24];
        SystemRandom::new().fill(&mut bytes).ok().map(|()| Nonce(bytes))
    }
}

impl Provider {
    pub fn may_have_written(&self, bytes: &[u8]) -> bool {
        match self {
            Provider::Identity => !super::is_encrypted(bytes),
            Provider::Key(secret) => bytes.starts_with(secret.prefix.as_bytes()),
        }
    }

    pub fn open(&self, bytes: &[u8], path: &str) -> Option<Vec<u8>> {
        let Provider::Key(secret) = self else { return None };
        let Secret { prefix, cipher, .. } = &**secret;
        let (nonce, sealed) = bytes.strip_prefix(prefix.as_bytes())?.split_at_checked(cipher.nonce_bytes())?;
        cipher.open(nonce, sealed, path.as_bytes())
    }
}

impl Secret {
    /// `None` if the provider has no key of that length.
    pub fn new(provider: &str, name: &str, key: &[u8]) -> Option<Secret> {
        let cipher: Box<dyn Cipher> = match (provider, key.len()) {
            ("aesgcm", 16) => Box::new(Gcm(AesGcm::<Aes128, U12>::new_from_slice(key).ok()?)),
            ("aesgcm", 24) => Box::new(Gcm(AesGcm::<Aes192, U12>::new_from_slice(key).ok()?)),
            ("aesgcm", 32) => Box::new(Gcm(AesGcm::<Aes256, U12>::new_from_slice(key).ok()?)),
            ("aescbc", 16) => Box::new(Cbc(Aes128::new_from_slice(key).ok()?)),
            ("aescbc", 24) => Box::new(Cbc(Aes192::new_from_slice(key).ok()?)),
            ("aescbc", 32) => Box::new(Cbc(Aes256::new_from_slice(key).ok()?)),
            ("secretbox", 32) => Box::new(XSalsa20Poly1305::new_from_slice(key).ok()?),
            _ => return None,
        };
        let prefix = format!("{ENCRYPTED}{provider}:v1:{name}:");
        Some(Secret { digest: digest(&SHA256, &[prefix.as_bytes(), key].concat()), prefix, cipher })
    }

    pub fn seal(&self, text: &[u8], path: &str, nonce: &Nonce) -> Option<Vec<u8>> {
        let nonce = &nonce.0[..self.cipher.nonce_bytes()];
        Some([self.prefix.as_bytes(), nonce, &self.cipher.seal(nonce, text, path.as_bytes())?].concat())
    }
}

/// Such as `the aesgcm key "first"`.
pub(super) fn key_named_in(bytes: &[u8]) -> String {
    let part = |index| String::from_utf8_lossy(bytes.split(|byte| *byte == b':').nth(index).unwrap_or_default());
    format!("the {} key {:?}", part(2).escape_debug(), part(4))
}

/// Only GCM can bind the ciphertext to the object's `path`.
trait Cipher: Send + Sync {
    fn nonce_bytes(&self) -> usize;
    fn seal(&self, nonce: &[u8], text: &[u8], path: &[u8]) -> Option<Vec<u8>>;
    fn open(&self, nonce: &[u8], sealed: &[u8], path: &[u8]) -> Option<Vec<u8>>;
}

struct Gcm<A>(A);

impl<A: Aead + Send + Sync> Cipher for Gcm<A> {
    fn nonce_bytes(&self) -> usize {
        12
    }

    fn seal(&self, nonce: &[u8], text: &[u8], path: &[u8]) -> Option<Vec<u8>> {
        self.0.encrypt(nonce.try_into().ok()?, Payload { msg: text, aad: path }).ok()
    }

    fn open(&self, nonce: &[u8], sealed: &[u8], path: &[u8]) -> Option<Vec<u8>> {
        self.0.decrypt(nonce.try_into().ok()?, Payload { msg: sealed, aad: path }).ok()
    }
}

struct Cbc<B>(B);

impl<B: BlockCipherEncrypt + BlockCipherDecrypt + Clone + Send + Sync> Cipher for Cbc<B> {
    fn nonce_bytes(&self) -> usize {
        16
    }

    fn seal(&self, nonce: &[u8], text: &[u8], _: &[u8]) -> Option<Vec<u8>> {
        Some(cbc::Encryptor::inner_iv_slice_init(self.0.clone(), nonce).ok()?.encrypt_padded_vec::<Pkcs7>(text))
    }

    fn open(&self, nonce: &[u8], sealed: &[u8], _: &[u8]) -> Option<Vec<u8>> {
        cbc::Decryptor::inner_iv_slice_init(self.0.clone(), nonce).ok()?.decrypt_padded_vec::<Pkcs7>(sealed).ok()
    }
}

impl Cipher for XSalsa20Poly1305 {
    fn nonce_bytes(&self) -> usize {
        24
    }

    fn seal(&self, nonce: &[u8], text: &[u8], _: &[u8]) -> Option<Vec<u8>> {
        self.encrypt(nonce.into(), text).ok()
    }

    fn open(&self, nonce: &[u8], sealed: &[u8], _: &[u8]) -> Option<Vec<u8>> {
        self.decrypt(nonce.into(), sealed).ok()
    }
}
