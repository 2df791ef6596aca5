//! The cluster's certificate authority.

mod front_proxy;

use std::io;
use std::path::{Path, PathBuf};

use coracle_object::time::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use ring::rand::{SystemRandom, generate};
use x509_parser::error::X509Error;
use x509_parser::prelude::{FromDer as _, X509CertificationRequest};
use x509_parser::time::ASN1Time;

use crate::write_private_file;

const DAY: i64 = 24 * 3600;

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
}

/// A seed from the operating system.
pub fn random_seed() -> Result<u64, KeyError> {
    generate(&SystemRandom::new()).map(|bytes| u64::from_ne_bytes(bytes.expose())).map_err(unusable)
}

/// P-256, which is by far the quickest to make and to shake hands with.
pub(crate) fn new_key() -> Result<KeyPair, KeyError> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(unusable)
}

fn params(common_name: &str, now: Timestamp) -> Result<CertificateParams, KeyError> {
    let time = |offset: i64| {
        ASN1Time::from_timestamp(now.as_second() + offset).map(|time| time.to_datetime()).map_err(unusable)
    };
    let mut params = CertificateParams::default();
    // A day's slack, for clients whose clocks are behind.
    (params.not_before, params.not_after) = (time(-DAY)?, time(3650 * DAY)?);
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    Ok(params)
}

impl Authority {
    pub fn generate(now: Timestamp) -> Result<Authority, KeyError> {
        let mut params = params("kubernetes", now)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        let key = new_key()?;
        let certificate = params.self_signed(&key).map_err(unusable)?.pem();
        Ok(Authority { certificate, issuer: Issuer::new(params, key) })
    }

    /// Reads `ca.crt` and `ca.key` from a folder, or creates them there.
    pub fn load_or_generate(folder: &Path, now: Timestamp) -> Result<Authority, KeyError> {
        let (certificate_file, key_file) = (folder.join("ca.crt"), folder.join("ca.key"));
        let about = |path: &Path| {
            let path = path.to_owned();
            |source| KeyError::File { path, source }
        };
        match std::fs::read_to_string(&certificate_file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let authority = Authority::generate(now)?;
                // The certificate goes last, so that a start that is cut short leaves none without its key.
                write_private_file(&key_file, authority.key(), true).map_err(about(&key_file))?;
                write_private_file(&certificate_file, &authority.certificate, true)
                    .map_err(about(&certificate_file))?;
                Ok(authority)
            }
            certificate => {
                let certificate = certificate.map_err(about(&certificate_file))?;
                let key = std::fs::read_to_string(&key_file).map_err(about(&key_file))?;
                Authority::from_pem(&certificate, &key)
            }
        }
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
        Ok(Authority { issuer, certificate: certificate.to_owned() })
    }

    pub(crate) fn key(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    /// The authority's own certificate, as PEM.
    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    /// `names` are host names and addresses.
    pub fn issue_for_server(&self, names: Vec<String>, now: Timestamp) -> Result<Credentials, KeyError> {
        let mut params = params("kube-apiserver", now)?;
        params.subject_alt_names = CertificateParams::new(names).map_err(unusable)?.subject_alt_names;
        self.issue(params, ExtendedKeyUsagePurpose::ServerAuth)
    }

    pub fn issue_for_user(&self, name: &str, group: &str, now: Timestamp) -> Result<Credentials, KeyError> {
        let mut params = params(name, now)?;
        params.distinguished_name.push(DnType::OrganizationName, group);
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    fn issue(&self, mut params: CertificateParams, purpose: ExtendedKeyUsagePurpose) -> Result<Credentials, KeyError> {
        params.extended_key_usages = vec![purpose];
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let certificate = params.signed_by(&key, &self.issuer).map_err(unusable)?.pem();
        Ok(Credentials { certificate, key: key.serialize_pem() })
    }
}

/// The groups that a PEM certificate request asks for; none if it cannot be read.
pub fn requested_groups(pem: &[u8]) -> Vec<String> {
    let Ok((_, block)) = x509_parser::pem::parse_x509_pem(pem) else { return Vec::new() };
    let Ok((_, request)) = X509CertificationRequest::from_der(&block.contents) else { return Vec::new() };
    let groups = request.certification_request_info.subject.iter_organization();
    groups.filter_map(|group| group.as_str().ok()).map(str::to_owned).collect()
}
