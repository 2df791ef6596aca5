//! Knowing a user by their certificate.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use coracle_object::time::Timestamp;
use coracle_object::{Str, User, value};
use parking_lot::Mutex;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, RootCertStore, SignatureScheme};

use crate::authority::unusable;
use crate::trusted::{Purpose, Trusted};
use crate::{AUTHENTICATED, KeyError, crypto_provider, version_one};

/// The attribute of a subject that Kubernetes takes for the user's UID.
const UID: [u64; 8] = [1, 3, 6, 1, 4, 1, 57683, 2];

/// The handshake proves only that the client holds its certificate's key. Whether the certificate counts is
/// for [`ClientCertificates::user`] to say, so that a bad one gets a 401 and not a dropped connection.
#[derive(Debug)]
pub struct ClientCertificates {
    trusted: Trusted,
    subjects: Vec<DistinguishedName>,
    algorithms: WebPkiSupportedAlgorithms,
    /// Each call of kubectl, and each client of a test, comes with the same certificate again.
    recent: Mutex<VecDeque<Verified>>,
}

#[derive(Debug)]
struct Verified {
    chain: Vec<CertificateDer<'static>>,
    /// The seconds in which none of those expires, nor any authority.
    holds: RangeInclusive<i64>,
    user: (Arc<User>, Timestamp),
}

impl ClientCertificates {
    pub fn trusting(authorities_pem: &str) -> Result<ClientCertificates, KeyError> {
        let mut roots = RootCertStore::empty();
        let authorities = crate::own_certificate::chain(authorities_pem)?;
        for certificate in &authorities {
            roots.add(certificate.clone()).map_err(unusable)?;
        }
        let trusted = Trusted::new(authorities).ok_or_else(|| unusable("it holds no usable certificate"))?;
        let algorithms = crypto_provider().signature_verification_algorithms;
        Ok(ClientCertificates { trusted, subjects: roots.subjects(), algorithms, recent: Mutex::default() })
    }

    /// The user that a chain names, and when it expires, if a trusted authority signed it.
    pub fn user(&self, chain: &[CertificateDer], now: Timestamp) -> Option<(Arc<User>, Timestamp)> {
        const REMEMBERED: usize = 16;
        let second = now.as_second();
        let is_it = |known: &&Verified| known.chain == chain && known.holds.contains(&second);
        if let Some(known) = self.recent.lock().iter().find(is_it) {
            return Some(known.user.clone());
        }
        let user = self.verify(chain, now)?;
        let holds = second..=self.trusted.next_expiry(chain, second);
        let chain = chain.iter().map(|certificate| certificate.clone().into_owned()).collect();
        let mut recent = self.recent.lock();
        recent.truncate(REMEMBERED - 1);
        recent.push_front(Verified { chain, holds, user: user.clone() });
        Some(user)
    }

    fn verify(&self, chain: &[CertificateDer], now: Timestamp) -> Option<(Arc<User>, Timestamp)> {
        let (leaf, intermediates) = chain.split_first()?;
        let now = UnixTime::since_unix_epoch(Duration::from_secs(now.as_second().try_into().ok()?));
        let (_, parsed) = x509_parser::parse_x509_certificate(leaf).ok()?;
        self.trusted.verify(leaf, intermediates, Purpose::Client, now).ok()?;
        let uids =
            parsed.subject().iter_attributes().filter(|it| it.attr_type().iter().is_some_and(|arcs| arcs.eq(UID)));
        let uid = match uids.collect::<Vec<_>>()[..] {
            [] => "",
            [only] => only.as_str().ok().filter(|uid| !uid.is_empty())?,
            _ => return None,
        };
        let name = parsed.subject().iter_common_name().last()?.as_str().ok().filter(|name| !name.is_empty())?;
        let groups = parsed.subject().iter_organization().filter_map(|group| group.as_str().ok());
        let mut credential = "X509SHA256=".to_owned();
        ring::digest::digest(&ring::digest::SHA256, leaf)
            .as_ref()
            .iter()
            .for_each(|byte| _ = write!(credential, "{byte:02x}"));
        let user = User {
            name: name.into(),
            uid: uid.into(),
            groups: groups.chain([AUTHENTICATED]).map(Str::from).collect(),
            extra: value!({ "authentication.kubernetes.io/credential-id": [credential] }).map().clone(),
        };
        let expiry = Timestamp::from_second(parsed.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX);
        Some((Arc::new(user), expiry))
    }
}

impl ClientCertVerifier for ClientCertificates {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.subjects
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
            .or_else(|refusal| version_one::verify_handshake(message, certificate, signature).unwrap_or(Err(refusal)))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
            .or_else(|refusal| version_one::verify_handshake(message, certificate, signature).unwrap_or(Err(refusal)))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::time::add_seconds;
    use rustls::pki_types::pem::PemObject as _;

    use super::*;
    use crate::{Authority, ClusterKeys};

    #[test]
    fn only_a_current_certificate_of_the_reloaded_authority_names_a_user() {
        let (folder, now) = (tempfile::tempdir().unwrap(), "2030-01-01T00:00:00Z".parse().unwrap());
        let keys = ClusterKeys::generate(now).unwrap();
        keys.write(folder.path()).unwrap();
        let [first, reloaded] = [keys, ClusterKeys::read(folder.path()).unwrap()].map(|keys| keys.parse().unwrap().0);
        let clients = ClientCertificates::trusting(first.certificate()).unwrap();
        let user = |authority: &Authority, when| {
            let pem = authority.issue_for_user("ann", "team", now).unwrap().certificate;
            clients.user(&[CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()], when)
        };
        let (ann, expiry) = user(&reloaded, now).unwrap();
        assert_eq!((ann.name.as_str(), ann.is_in("team"), ann.is_in(AUTHENTICATED)), ("ann", true, true));
        assert!(user(&reloaded, add_seconds(expiry, 1)).is_none());
        assert!(user(&Authority::generate(now).unwrap(), now).is_none());
    }

    #[test]
    fn a_certificate_that_is_its_own_authority_names_a_user_while_it_is_current_and_meant_for_clients() {
        let now = "2030-01-01T00:00:00Z".parse().unwrap();
        let user = |pem: &str, when| {
            let chain = [CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()];
            ClientCertificates::trusting(pem).unwrap().user(&chain, when)
        };
        let authority = Authority::generate(now).unwrap();
        let (itself, expiry) = user(authority.certificate(), now).unwrap();
        assert_eq!(itself.name, "kubernetes");
        assert!(user(authority.certificate(), add_seconds(expiry, 1)).is_none());
        assert!(user(&authority.issue_for_server(Vec::new(), now).unwrap().certificate, now).is_none());
    }

    #[test]
    fn a_certificate_that_was_accepted_is_refused_once_its_authority_has_expired() {
        let now = "2030-01-01T00:00:00Z".parse().unwrap();
        let authority = Authority::generate(now).unwrap();
        let (clients, years) = (ClientCertificates::trusting(authority.certificate()).unwrap(), 365 * 24 * 3600);
        let pem = authority.issue_for_user_lasting("ann", "team", 500 * years, now).unwrap().certificate;
        let chain = [CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()];
        let is_accepted = |later: i64| clients.user(&chain, add_seconds(now, later * years)).is_some();
        assert_eq!([0, 1, 400, -400].map(is_accepted), [true, true, false, false]);
    }

    #[test]
    fn a_subject_may_give_the_users_uid() {
        let mut params = rcgen::CertificateParams::default();
        params.distinguished_name.push(rcgen::DnType::CustomDnType(UID.to_vec()), "1234");
        let own = params.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap();
        let (clients, now) =
            (ClientCertificates::trusting(&own.pem()).unwrap(), "2030-01-01T00:00:00Z".parse().unwrap());
        assert_eq!(clients.user(&[own.der().clone()], now).unwrap().0.uid, "1234");
    }
}
