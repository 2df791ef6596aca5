//! The choices about who may call, and how the server proves who it is.

use std::path::{Path, PathBuf};

use coracle_api::{AuthorizationMode, Issuer};
use coracle_auth::{ClientCertificates, Credentials, VerifyingKey};

use super::Builder;
use crate::Error;
use crate::bad_option::{invalid, read};

#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    serving_files: Option<(PathBuf, PathBuf)>,
    client_ca_file: Option<PathBuf>,
    issuers: Vec<String>,
    audiences: Vec<String>,
    key_files: Vec<PathBuf>,
    modes: Vec<String>,
    pub refuses_anonymous: bool,
    pub admission_config_file: Option<PathBuf>,
    pub audit_policy_file: Option<PathBuf>,
}

impl Builder {
    /// Serves this PEM certificate chain, with its RSA or elliptic key, instead of one from the cluster's authority.
    pub fn tls_files(mut self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Builder {
        self.access.serving_files = Some((certificate.into(), key.into()));
        self
    }

    /// Also accepts the client certificates that an authority in this PEM file has signed, or that are in it.
    pub fn client_ca_file(mut self, file: impl Into<PathBuf>) -> Builder {
        self.access.client_ca_file = Some(file.into());
        self
    }

    /// The `iss` of ServiceAccount tokens. May be called again: the first is written, and all are accepted.
    ///
    /// ```
    /// let builder = coracle::Cluster::builder().service_account_issuer("https://issuer.example").api_audience("api");
    /// ```
    pub fn service_account_issuer(mut self, issuer: impl Into<String>) -> Builder {
        self.access.issuers.push(issuer.into());
        self
    }

    /// An audience that makes a token good for the API, instead of the issuer's name. May be called again.
    pub fn api_audience(mut self, audience: impl Into<String>) -> Builder {
        self.access.audiences.push(audience.into());
        self
    }

    /// Also accepts ServiceAccount tokens from the keys or certificates in this PEM file. May be called again.
    pub fn service_account_key_file(mut self, file: impl Into<PathBuf>) -> Builder {
        self.access.key_files.push(file.into());
        self
    }

    /// `RBAC`, `Node`, `AlwaysAllow` or `AlwaysDeny`, instead of the first two. May be called again.
    ///
    /// ```
    /// let open_to_every_user = coracle::Cluster::builder().authorization_mode("AlwaysAllow");
    /// ```
    pub fn authorization_mode(mut self, mode: impl Into<String>) -> Builder {
        self.access.modes.push(mode.into());
        self
    }

    /// Whether a request without credentials is `system:anonymous`, or is refused. With `AlwaysAllow` it is refused.
    pub fn anonymous_auth(mut self, allowed: bool) -> Builder {
        self.access.refuses_anonymous = !allowed;
        self
    }

    /// Gives the admission plugins their settings, from an AdmissionConfiguration.
    pub fn admission_control_config_file(mut self, file: impl Into<PathBuf>) -> Builder {
        self.access.admission_config_file = Some(file.into());
        self
    }

    /// Lets this `audit.k8s.io/v1` Policy choose the requests, levels and stages of the audit log.
    pub fn audit_policy_file(mut self, file: impl Into<PathBuf>) -> Builder {
        self.access.audit_policy_file = Some(file.into());
        self
    }
}

/// The TLS files that the user gave.
pub(crate) struct OwnTls {
    pub serving: Option<Credentials>,
    client_authorities: String,
}

impl OwnTls {
    /// What a client must trust, given the cluster's authority.
    pub fn server_roots(&self, authority: &str) -> String {
        [authority, self.serving.as_ref().map_or("", |own| &own.certificate)].concat()
    }

    /// What the server trusts, given the cluster's authority.
    pub fn client_roots(&self, authority: &str) -> String {
        [authority, &self.client_authorities].concat()
    }
}

impl Access {
    pub fn modes(&self) -> Result<Vec<AuthorizationMode>, Error> {
        self.modes.iter().map(|mode| mode.parse().map_err(invalid("--authorization-mode"))).collect()
    }

    pub fn issuer(&self) -> Result<Issuer, Error> {
        if self.issuers.iter().any(String::is_empty) {
            return Err(invalid("--service-account-issuer")("it is empty; give a URL, or leave it out"));
        }
        let keys = self.key_files.iter().map(|file| read("--service-account-key-file", file, VerifyingKey::all_in));
        let keys = keys.collect::<Result<Vec<_>, _>>()?.concat();
        Ok(Issuer::new(self.issuers.clone(), self.audiences.clone(), keys))
    }

    pub fn tls(&self) -> Result<OwnTls, Error> {
        let trusted = |pem: &str| ClientCertificates::trusting(pem).map(|_| pem.to_owned());
        let authorities = self.client_ca_file.as_deref().map(|file| read("--client-ca-file", file, trusted));
        Ok(OwnTls {
            serving: self.serving_files.as_ref().map(|(chain, key)| serving(chain, key)).transpose()?,
            client_authorities: authorities.transpose()?.unwrap_or_default(),
        })
    }
}

fn serving(chain: &Path, key: &Path) -> Result<Credentials, Error> {
    let certificate = read("--tls-cert-file", chain, coracle_auth::only_certificates)?;
    read("--tls-private-key-file", key, |key| Credentials::matching(certificate, key))
}
