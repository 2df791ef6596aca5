//! Answering a certificate request.

use coracle_object::time::{Timestamp, add_seconds};
use rcgen::{CertificateParams, ExtendedKeyUsagePurpose, IsCa, KeyIdMethod, KeyUsagePurpose, SanType, SigningKey as _};
use ring::digest::{SHA256, digest};

use super::{Authority, KeyError, calendar_time, random_bytes, unusable};
use crate::{CertificateRequest, certificate_pem};

/// For verifiers whose clocks are behind.
const BACKDATE_SECONDS: i64 = 300;
/// A certificate shorter than this gets the backdating on top of its lifetime.
const SHORT_SECONDS: i64 = 8 * 3600;
/// Their places in a TBSCertificate.
const SUBJECT: usize = 5;
const PUBLIC_KEY: usize = 6;

impl Authority {
    /// A PEM certificate that lasts `seconds`, or until the authority's own ends. `usages` are in the API's words.
    pub fn sign(
        &self,
        request: &CertificateRequest,
        usages: &[&str],
        seconds: i64,
        now: Timestamp,
    ) -> Result<String, KeyError> {
        if now >= self.validity.end {
            return Err(unusable(format!("the signer has expired: NotAfter={}", self.validity.end)));
        }
        let end = add_seconds(now, if seconds < SHORT_SECONDS { seconds } else { seconds - BACKDATE_SECONDS });
        let mut params = CertificateParams::default();
        params.not_before = calendar_time(add_seconds(now, -BACKDATE_SECONDS))?.to_datetime();
        params.not_after = calendar_time(end.min(self.validity.end))?.to_datetime();
        params.serial_number = Some(random_bytes::<16>()?.to_vec().into());
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        params.key_identifier_method =
            KeyIdMethod::PreSpecified(digest(&SHA256, &request.public_key).as_ref()[..20].to_vec());
        params.subject_alt_names = alternative_names(request).map_err(unusable)?;
        for &usage in usages {
            match usage {
                "digital signature" => params.key_usages.push(KeyUsagePurpose::DigitalSignature),
                "key encipherment" => params.key_usages.push(KeyUsagePurpose::KeyEncipherment),
                "client auth" => params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth),
                "server auth" => params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth),
                other => return Err(unusable(format!("no built-in signer gives the usage {other:?}"))),
            }
        }
        let draft = params.signed_by(self.issuer.key(), &self.issuer).map_err(unusable)?;
        self.readdress(draft.der(), request)
    }

    /// Puts the request's subject and key into a draft, and signs that. rcgen's own subjects hold one group at most.
    fn readdress(&self, draft: &[u8], request: &CertificateRequest) -> Result<String, KeyError> {
        let parts = |der: &[u8]| {
            yasna::parse_der(der, |sequence| sequence.collect_sequence_of(|part| part.read_der())).map_err(unusable)
        };
        let join = |parts: &[Vec<u8>]| {
            yasna::construct_der(|whole| {
                whole.write_sequence(|sequence| parts.iter().for_each(|part| sequence.next().write_der(part)))
            })
        };
        let mut outer = parts(draft)?;
        let mut content = parts(&outer[0])?;
        content[SUBJECT].clone_from(&request.subject);
        content[PUBLIC_KEY].clone_from(&request.public_key);
        outer[0] = join(&content);
        let signature = self.issuer.key().sign(&outer[0]).map_err(unusable)?;
        outer[2] = yasna::construct_der(|part| part.write_bitvec_bytes(&signature, signature.len() * 8));
        Ok(certificate_pem(&join(&outer)))
    }
}

fn alternative_names(request: &CertificateRequest) -> Result<Vec<SanType>, rcgen::Error> {
    let hosts = request.host_names.iter().map(|host| host.as_str().try_into().map(SanType::DnsName));
    let emails = request.emails.iter().map(|email| email.as_str().try_into().map(SanType::Rfc822Name));
    let addresses = request.addresses.iter().map(|&address| Ok(SanType::IpAddress(address)));
    let uris = request.uris.iter().map(|uri| uri.as_str().try_into().map(SanType::URI));
    hosts.chain(emails).chain(addresses).chain(uris).collect()
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, DnType, KeyPair};
    use rustls::pki_types::CertificateDer;
    use rustls::pki_types::pem::PemObject as _;

    use super::*;
    use crate::ClientCertificates;

    #[test]
    fn a_signed_request_keeps_its_groups_and_lifetime_and_never_becomes_an_authority() {
        let now = "2030-01-01T00:00:00Z".parse().unwrap();
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "ann");
        params.distinguished_name.push(DnType::OrganizationName, "red");
        params.distinguished_name.push(DnType::CustomDnType(vec![2, 5, 4, 10]), "blue");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let pem = params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
        let (request, authority) =
            (CertificateRequest::parse(pem.as_bytes()).unwrap(), Authority::generate(now).unwrap());
        let clients = ClientCertificates::trusting(authority.certificate()).unwrap();
        let user = |usage, seconds| {
            let signed = authority.sign(&request, &[usage], seconds, now).unwrap();
            let signed = CertificateDer::from_pem_slice(signed.as_bytes()).unwrap();
            assert!(!x509_parser::parse_x509_certificate(&signed).unwrap().1.is_ca());
            clients.user(&[signed], now)
        };
        let (ann, end) = user("client auth", 600).unwrap();
        assert!(ann.name == "ann" && ann.is_in("red") && ann.is_in("blue"));
        assert_eq!(end, add_seconds(now, 600));
        assert_eq!(user("client auth", i64::from(i32::MAX)).unwrap().1, authority.validity.end);
        assert!(user("server auth", 600).is_none());
    }
}
