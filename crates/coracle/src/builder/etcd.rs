//! The choices about keeping a cluster in etcd.

use std::path::{Path, PathBuf};
use std::time::Duration;

use coracle_store::EtcdConfig;

use crate::bad_option::{invalid, read};
use crate::{Builder, Error};

const USUAL_PREFIX: &str = "/coracle";
const USUAL_COMPACTION_INTERVAL: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct EtcdOptions {
    endpoints: Option<Vec<String>>,
    pki_dir: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    cert_file: Option<PathBuf>,
    key_file: Option<PathBuf>,
    prefix: Option<String>,
    compaction_interval: Option<Duration>,
}

fn read_pem(option: &'static str, file: &Option<PathBuf>, label: &str) -> Result<Option<Vec<u8>>, Error> {
    let Some(file) = file else { return Ok(None) };
    read(option, file, |pem| match pem.contains(&format!("{label}-----")) {
        true => Ok(Some(pem.into())),
        false => Err(format!("it holds no {} in PEM", label.to_lowercase())),
    })
}

impl EtcdOptions {
    pub fn is_chosen(&self) -> bool {
        *self != EtcdOptions::default()
    }

    /// With the folder of the cluster's keys.
    pub fn check(&self) -> Result<(EtcdConfig, &Path), Error> {
        let endpoints = self.endpoints.clone().filter(|endpoints| !endpoints.is_empty());
        let endpoints = endpoints.ok_or_else(|| invalid("--etcd")("give the URL of at least one member"))?;
        let pki_dir = self.pki_dir.as_deref();
        let pki_dir =
            pki_dir.ok_or_else(|| invalid("--etcd")("give --pki-dir too, for the keys that servers share"))?;
        let prefix = self.prefix.as_deref().unwrap_or(USUAL_PREFIX);
        if prefix.trim_matches('/').is_empty() {
            return Err(invalid("--etcd-prefix")(format!("it needs a name, such as {USUAL_PREFIX}")));
        }
        let certificate = read_pem("--etcd-certfile", &self.cert_file, "CERTIFICATE")?;
        let key = read_pem("--etcd-keyfile", &self.key_file, "PRIVATE KEY")?;
        if certificate.is_some() != key.is_some() {
            return Err(invalid("client certificate for etcd")("give both --etcd-certfile and --etcd-keyfile"));
        }
        let config = EtcdConfig {
            endpoints,
            prefix: prefix.to_owned(),
            authority: read_pem("--etcd-cafile", &self.ca_file, "CERTIFICATE")?,
            identity: certificate.zip(key),
            compaction_interval: self.compaction_interval.unwrap_or(USUAL_COMPACTION_INTERVAL),
        };
        Ok((config, pki_dir))
    }
}

/// These need the `etcd` feature.
impl Builder {
    /// Keeps objects in etcd 3.5 or later, where any number of servers can share them. It needs [`Builder::pki_dir`].
    ///
    /// ```
    /// let one_of_several = coracle::Cluster::builder()
    ///     .etcd(["https://etcd-1.example.com:2379", "https://etcd-2.example.com:2379"])
    ///     .etcd_cafile("etcd/ca.crt")
    ///     .etcd_certfile("etcd/client.crt")
    ///     .etcd_keyfile("etcd/client.key")
    ///     .pki_dir("pki");
    /// ```
    pub fn etcd(mut self, urls: impl IntoIterator<Item = impl Into<String>>) -> Builder {
        self.etcd.endpoints = Some(urls.into_iter().map(Into::into).collect());
        self
    }

    /// The folder of the keys that all servers on one etcd prefix share. The first server creates them.
    pub fn pki_dir(mut self, folder: impl Into<PathBuf>) -> Builder {
        self.etcd.pki_dir = Some(folder.into());
        self
    }

    /// The PEM certificates that those of etcd's members must lead to.
    pub fn etcd_cafile(mut self, file: impl Into<PathBuf>) -> Builder {
        self.etcd.ca_file = Some(file.into());
        self
    }

    /// The PEM certificate to show to etcd.
    pub fn etcd_certfile(mut self, file: impl Into<PathBuf>) -> Builder {
        self.etcd.cert_file = Some(file.into());
        self
    }

    /// The PEM key of [`Builder::etcd_certfile`].
    pub fn etcd_keyfile(mut self, file: impl Into<PathBuf>) -> Builder {
        self.etcd.key_file = Some(file.into());
        self
    }

    /// What the cluster's keys in etcd start with. It is `/coracle` unless set.
    pub fn etcd_prefix(mut self, prefix: impl Into<String>) -> Builder {
        self.etcd.prefix = Some(prefix.into());
        self
    }

    /// How often to compact etcd, for all its prefixes, and how much history to leave. It is five minutes unless
    /// set, and zero leaves compaction to others.
    pub fn etcd_compaction_interval(mut self, interval: Duration) -> Builder {
        self.etcd.compaction_interval = Some(interval);
        self
    }
}
