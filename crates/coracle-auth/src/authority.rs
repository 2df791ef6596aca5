//! The cluster's certificate authority.

mod front_proxy;
mod issuing;
mod signing;

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use coracle_object::time::{Timestamp, add_seconds};
use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use ring::rand::{SecureRandom as _, SystemRandom};
use x509_parser::certificate::Validity;
use x509_parser::error::X509Error;
use x509_parser::time::ASN1Time;

const DAY: i64 = 24 * 3600;
/// In seconds.
pub const YEAR: i64 = 365 * DAY;

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Unusable(String),
}

pub(crate) fn unusable(error: impl ToString) -> KeyError {
    KeyError::Unusable(error.to_string())
}

/// A certificate and its key, as PEM.
pub struct Credentials {
    pub certificate: String,
    pub key: String,
}

pub struct Authority {
    certificate: String,
    issuer: Issuer<'static, KeyPair>,
    validity: Range<Timestamp>,
}

/// A seed from the operating system.
pub fn random_seed() -> Result<u64, KeyError> {
    random_bytes().map(u64::from_ne_bytes)
}

pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N], KeyError> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map(|()| bytes).map_err(unusable)
}

/// P-256, which is by far the quickest to make and to shake hands with.
pub(crate) fn new_key() -> Result<KeyPair, KeyError> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(unusable)
}

fn calendar_time(time: Timestamp) -> Result<ASN1Time, KeyError> {
    ASN1Time::from_timestamp(time.as_second()).map_err(unusable)
}

/// When the first certificate in a PEM text counts.
pub fn validity(pem: &[u8]) -> Option<Range<Timestamp>> {
    let (_, block) = x509_parser::pem::parse_x509_pem(pem).ok()?;
    Some(span(block.parse_x509().ok()?.validity()))
}

fn span(period: &Validity) -> Range<Timestamp> {
    let time = |time: ASN1Time| add_seconds(Timestamp::UNIX_EPOCH, time.timestamp());
    time(period.not_before)..time(period.not_after)
}

fn params(common_name: &str, validity: &Range<Timestamp>) -> Result<CertificateParams, KeyError> {
    let mut params = CertificateParams::default();
    params.not_before = calendar_time(validity.start)?.to_datetime();
    params.not_after = calendar_time(validity.end)?.to_datetime();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    Ok(params)
}

impl Authority {
    pub fn generate(now: Timestamp) -> Result<Authority, KeyError> {
        // A day's slack, for clients whose clocks are behind.
        let validity = add_seconds(now, -DAY)..add_seconds(now, 10 * YEAR);
        let mut params = params("kubernetes", &validity)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        let key = new_key()?;
        let certificate = params.self_signed(&key).map_err(unusable)?.pem();
        Ok(Authority { certificate, issuer: Issuer::new(params, key), validity })
    }

    pub(crate) fn from_pem(certificate: &str, key: &str) -> Result<Authority, KeyError> {
        let key = KeyPair::from_pem(key).map_err(|error| unusable(format!("ca.key is damaged: {error}")))?;
        let damaged = |error: &dyn std::fmt::Display| unusable(format!("ca.crt is damaged: {error}"));
        let (_, block) = x509_parser::pem::parse_x509_pem(certificate.as_bytes()).map_err(|error| damaged(&error))?;
        let parsed = block.parse_x509().map_err(|error| damaged(&error))?;
        if parsed.public_key().subject_public_key.data != key.public_key_raw() {
            return Err(unusable("ca.key is not the key of ca.crt"));
        }
        if parsed.subject() == parsed.issuer()
            && let Err(error @ X509Error::SignatureVerificationError) = parsed.verify_signature(None)
        {
            return Err(damaged(&error));
        }
        let issuer = Issuer::from_ca_cert_pem(certificate, key).map_err(|error| damaged(&error))?;
        Ok(Authority { issuer, certificate: certificate.to_owned(), validity: span(parsed.validity()) })
    }

    pub(crate) fn key(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    /// The authority's own certificate, as PEM.
    pub fn certificate(&self) -> &str {
        &self.certificate
    }
}
