//! The certificates that the server makes for itself and its administrator, each with a new key.

use std::ops::Range;

use coracle_object::time::{Timestamp, add_seconds};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa};

use super::{Authority, Credentials, DAY, KeyError, YEAR, new_key, params, unusable};

impl Authority {
    /// `names` are host names and addresses. It lasts a year.
    pub fn issue_for_server(&self, names: Vec<String>, now: Timestamp) -> Result<Credentials, KeyError> {
        let mut params = params("kube-apiserver", &self.lasting(YEAR, now))?;
        params.subject_alt_names = CertificateParams::new(names).map_err(unusable)?.subject_alt_names;
        self.issue(params, ExtendedKeyUsagePurpose::ServerAuth)
    }

    /// For a holder who has no way to renew it: it lasts ten years.
    pub fn issue_for_user(&self, name: &str, group: &str, now: Timestamp) -> Result<Credentials, KeyError> {
        self.issue_for_user_lasting(name, group, 10 * YEAR, now)
    }

    pub fn issue_for_user_lasting(
        &self,
        name: &str,
        group: &str,
        seconds: i64,
        now: Timestamp,
    ) -> Result<Credentials, KeyError> {
        let mut params = params(name, &self.lasting(seconds, now))?;
        params.distinguished_name.push(DnType::OrganizationName, group);
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    /// It begins when the authority did, so that a client accepts it however far a test has moved the cluster's clock.
    fn lasting(&self, seconds: i64, now: Timestamp) -> Range<Timestamp> {
        self.validity.start.min(add_seconds(now, -DAY))..add_seconds(now, seconds)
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
