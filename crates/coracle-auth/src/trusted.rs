//! A bundle of trusted certificates, read as Go reads one.
//!
//! rustls lets whatever is in a bundle sign for others, and for ever. It also refuses certificates that Go accepts and
//! OpenSSL makes by default: those of version 1, and those that are marked as an authority.

#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::{CertificateDer, TrustAnchor, UnixTime};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{CertificateError, Error, RootCertStore};
use x509_parser::oid_registry::{OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA};
use x509_parser::parse_x509_certificate;
use x509_parser::prelude::{X509Certificate, X509Version};

use crate::crypto_provider;

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Client,
    Server,
}

#[derive(Debug)]
pub(crate) struct Trusted(Vec<Entry>);

#[derive(Debug)]
struct Entry {
    certificate: CertificateDer<'static>,
    /// `None` if it may not sign, and so stands only for itself.
    anchor: Option<TrustAnchor<'static>>,
    lifetime: RangeInclusive<i64>,
}

fn lifetime(certificate: &X509Certificate) -> RangeInclusive<i64> {
    certificate.validity().not_before.timestamp()..=certificate.validity().not_after.timestamp()
}

fn is_meant_for(purpose: Purpose, certificate: &X509Certificate) -> bool {
    let Ok(uses) = certificate.extended_key_usage() else { return false };
    uses.is_none_or(|uses| match purpose {
        Purpose::Client => uses.value.any || uses.value.client_auth,
        Purpose::Server => uses.value.any || uses.value.server_auth,
    })
}

impl Entry {
    fn read(certificate: CertificateDer<'static>) -> Option<Entry> {
        let ((_, parsed), mut roots) = (parse_x509_certificate(&certificate).ok()?, RootCertStore::empty());
        roots.add(certificate.clone()).ok()?;
        let may_sign = (parsed.is_ca() || parsed.version() == X509Version::V1)
            && parsed.key_usage().is_ok_and(|uses| uses.is_none_or(|uses| uses.value.key_cert_sign()));
        let (anchor, lifetime) = (roots.roots.pop().filter(|_| may_sign), lifetime(&parsed));
        Some(Entry { certificate, anchor, lifetime })
    }

    /// Whether it is the leaf, or signed it directly. Name constraints are left to rustls.
    fn vouches_for(&self, leaf: &CertificateDer, parsed: &X509Certificate) -> bool {
        let has_signed = |(_, own): (_, X509Certificate)| {
            own.subject().as_raw() == parsed.issuer().as_raw()
                && ![OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA].contains(&parsed.signature_algorithm.algorithm)
                && parsed.verify_signature(Some(own.public_key())).is_ok()
        };
        let may_sign_anything = self.anchor.as_ref().is_some_and(|anchor| anchor.name_constraints.is_none());
        self.certificate == *leaf
            || (may_sign_anything && parse_x509_certificate(&self.certificate).is_ok_and(has_signed))
    }
}

impl Trusted {
    /// Skips what it cannot read, and is `None` if that leaves nothing.
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Option<Trusted> {
        Some(Trusted(certificates.into_iter().filter_map(Entry::read).collect())).filter(|all| !all.0.is_empty())
    }

    /// The last second, from `now` on, before any of these or of `chain` expires.
    pub fn next_expiry(&self, chain: &[CertificateDer], now: i64) -> i64 {
        let sent = chain.iter().filter_map(|certificate| Some(lifetime(&parse_x509_certificate(certificate).ok()?.1)));
        let lifetimes = self.0.iter().map(|entry| entry.lifetime.clone()).chain(sent);
        lifetimes.map(|lifetime| *lifetime.end()).filter(|end| *end >= now).min().unwrap_or(now)
    }

    /// Checks all but the leaf's names.
    pub fn verify(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        purpose: Purpose,
        now: UnixTime,
    ) -> Result<(), Error> {
        let Err(refusal) = self.verify_by_rustls(leaf, intermediates, purpose, now) else { return Ok(()) };
        // Only rustls notices a critical extension that nobody knows.
        let parsed = match parse_x509_certificate(leaf) {
            Ok((_, it)) if it.version() == X509Version::V1 || ParsedCertificate::try_from(leaf).is_ok() => it,
            _ => return Err(refusal),
        };
        let vouching: Vec<_> = self.0.iter().filter(|entry| entry.vouches_for(leaf, &parsed)).collect();
        let now = now.as_secs().cast_signed();
        if vouching.is_empty() {
            let is_self_signed = parsed.subject() == parsed.issuer();
            Err(if is_self_signed { CertificateError::UnknownIssuer.into() } else { refusal })
        } else if !lifetime(&parsed).contains(&now) || !vouching.iter().any(|entry| entry.lifetime.contains(&now)) {
            Err(CertificateError::Expired.into())
        } else if !is_meant_for(purpose, &parsed) {
            Err(CertificateError::InvalidPurpose.into())
        } else {
            Ok(())
        }
    }

    fn verify_by_rustls(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        purpose: Purpose,
        now: UnixTime,
    ) -> Result<(), Error> {
        let current = self.0.iter().filter(|entry| entry.lifetime.contains(&now.as_secs().cast_signed()));
        let (roots, provider) = (current.filter_map(|entry| entry.anchor.clone()).collect(), crypto_provider());
        match purpose {
            Purpose::Server => {
                let algorithms = provider.signature_verification_algorithms.all;
                verify_server_cert_signed_by_trust_anchor(&leaf.try_into()?, &roots, intermediates, now, algorithms)
            }
            Purpose::Client => {
                let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build();
                let verifier = verifier.map_err(|_| CertificateError::UnknownIssuer)?;
                verifier.verify_client_cert(leaf, intermediates, now).map(drop)
            }
        }
    }
}
