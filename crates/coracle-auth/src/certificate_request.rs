//! What a PEM certificate request asks for.

use std::net::IpAddr;

use x509_parser::extensions::{GeneralName, ParsedExtension};
use x509_parser::prelude::{FromDer as _, X509CertificationRequest};

/// Of its extensions only the alternative names count, as upstream. The API has already checked its signature.
#[derive(Debug, Default)]
pub struct CertificateRequest {
    pub common_name: String,
    pub groups: Vec<String>,
    pub host_names: Vec<String>,
    pub addresses: Vec<IpAddr>,
    pub emails: Vec<String>,
    pub uris: Vec<String>,
    /// These two are DER, and go into the certificate as they came.
    pub(crate) subject: Vec<u8>,
    pub(crate) public_key: Vec<u8>,
}

impl CertificateRequest {
    pub fn parse(pem: &[u8]) -> Option<CertificateRequest> {
        let (_, block) = x509_parser::pem::parse_x509_pem(pem).ok()?;
        let (_, parsed) = X509CertificationRequest::from_der(&block.contents).ok()?;
        let info = &parsed.certification_request_info;
        let groups = info.subject.iter_organization().map(|group| group.as_str().map(str::to_owned));
        let common_name = info.subject.iter_common_name().last().map_or(Ok(""), |name| name.as_str());
        let mut request = CertificateRequest {
            common_name: common_name.ok()?.to_owned(),
            groups: groups.collect::<Result<_, _>>().ok()?,
            subject: info.subject.as_raw().to_vec(),
            public_key: info.subject_pki.raw.to_vec(),
            ..CertificateRequest::default()
        };
        for extension in parsed.requested_extensions().into_iter().flatten() {
            if let ParsedExtension::SubjectAlternativeName(names) = extension {
                names.general_names.iter().try_for_each(|name| request.add_name(name))?;
            }
        }
        Some(request)
    }

    fn add_name(&mut self, name: &GeneralName) -> Option<()> {
        match *name {
            GeneralName::DNSName(host) => self.host_names.push(host.to_owned()),
            GeneralName::RFC822Name(email) => self.emails.push(email.to_owned()),
            GeneralName::URI(uri) => self.uris.push(uri.to_owned()),
            GeneralName::IPAddress(bytes) => {
                let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                self.addresses.push(v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_canonical());
            }
            _ => {}
        }
        Some(())
    }
}

/// The host names and addresses in the first certificate of a PEM text.
pub fn certified_names(pem: &str) -> Option<Vec<String>> {
    let (_, block) = x509_parser::pem::parse_x509_pem(pem.as_bytes()).ok()?;
    let (certificate, mut found) = (block.parse_x509().ok()?, CertificateRequest::default());
    certificate
        .subject_alternative_name()
        .ok()??
        .value
        .general_names
        .iter()
        .try_for_each(|name| found.add_name(name))?;
    Some(found.host_names.into_iter().chain(found.addresses.iter().map(IpAddr::to_string)).collect())
}

/// The groups that a PEM certificate request asks for; none if it cannot be read.
pub fn requested_groups(pem: &[u8]) -> Vec<String> {
    let Ok((_, block)) = x509_parser::pem::parse_x509_pem(pem) else { return Vec::new() };
    let Ok((_, request)) = X509CertificationRequest::from_der(&block.contents) else { return Vec::new() };
    let groups = request.certification_request_info.subject.iter_organization();
    groups.filter_map(|group| group.as_str().ok()).map(str::to_owned).collect()
}
