//! The address and credentials of a kubeconfig's current context.

use std::sync::Arc;

use anyhow::{Context, Result};
use coracle_object::{Value, text};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

use crate::yaml;

pub(crate) struct Kubeconfig {
    pub server: String,
    pub token: Option<String>,
    pub certificate: Option<ClientCert>,
    authorities: Vec<Certificate<'static>>,
}

impl Kubeconfig {
    pub fn parse(text: &str) -> Result<Kubeconfig> {
        let config = yaml::parse(text).context("the kubeconfig is not YAML")?;
        let context = named(&config, "context", &config["current-context"])?;
        let cluster = named(&config, "cluster", &context["cluster"])?;
        let user = named(&config, "user", &context["user"])?;
        let authorities = pem(cluster, "certificate-authority")?.context("the kubeconfig names no authority")?;
        let certificate = match (pem(user, "client-certificate")?, pem(user, "client-key")?) {
            (Some(chain), Some(key)) => {
                Some(ClientCert::new_with_certs(&certificates(&chain), PrivateKey::from_pem(&key)?))
            }
            _ => None,
        };
        Ok(Kubeconfig {
            server: cluster["server"].str().trim_end_matches('/').to_owned(),
            token: user["token"].as_str().map(str::to_owned),
            certificate,
            authorities: certificates(&authorities),
        })
    }

    #[allow(deprecated, reason = "ring has no post-quantum key exchange, which tests on loopback do not need")]
    pub fn tls(&self, certificate: Option<ClientCert>) -> TlsConfig {
        TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(RootCerts::new_with_certs(&self.authorities))
            .client_cert(certificate)
            .build()
    }
}

fn named<'a>(config: &'a Value, section: &str, name: &Value) -> Result<&'a Value> {
    let entry = config[format!("{section}s").as_str()].items().iter().find(|entry| entry["name"] == *name);
    Ok(&entry.with_context(|| format!("the kubeconfig has no {section} named {name}"))?[section])
}

/// PEM text that is either inline or in a file.
fn pem(section: &Value, key: &str) -> Result<Option<Vec<u8>>> {
    if let Some(inline) = section[format!("{key}-data").as_str()].as_str() {
        return text::from_base64(inline).map(Some).with_context(|| format!("{key}-data is not base64"));
    }
    section[key].as_str().map(|file| std::fs::read(file).with_context(|| format!("cannot read {file}"))).transpose()
}

fn certificates(pem: &[u8]) -> Vec<Certificate<'static>> {
    let certificate = |item| if let Ok(PemItem::Certificate(found)) = item { Some(found) } else { None };
    parse_pem(pem).filter_map(certificate).collect()
}
