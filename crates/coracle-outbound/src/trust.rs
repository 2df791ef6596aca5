//! Whom a call trusts, and as whom it is made.

use std::sync::Arc;

use coracle_auth::{Credentials, client_config};
use coracle_object::Str;
use coracle_object::text::from_base64;
use tokio_rustls::TlsConnector;

/// The server's credentials as a client.
pub struct Identities {
    pub for_kubelets: Credentials,
    /// What signs kubelets' serving certificates, as PEM.
    pub kubelet_authorities: Vec<u8>,
    pub front_proxy: Credentials,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Trust {
    /// No TLS.
    Plain,
    /// A Pod or Service behind the proxy. As upstream, it is neither verified nor shown a certificate.
    Workload,
    Webhook {
        bundle: Str,
    },
    Kubelet {
        verified: bool,
    },
    /// An aggregated API server, which is not verified if there is no `bundle`.
    Extension {
        bundle: Option<Str>,
    },
}

impl Trust {
    pub(super) fn connector(&self, identities: Option<&Identities>) -> Result<Option<TlsConnector>, String> {
        let own = || identities.ok_or("this server has no client certificates");
        let decoded = |bundle: &Str| from_base64(bundle).unwrap_or_default();
        let config = match self {
            Trust::Plain => return Ok(None),
            Trust::Workload => client_config(None, None),
            Trust::Webhook { bundle } => client_config(Some(&decoded(bundle)), None),
            Trust::Kubelet { verified } => {
                client_config(verified.then_some(&own()?.kubelet_authorities), Some(&own()?.for_kubelets))
            }
            Trust::Extension { bundle } => {
                client_config(bundle.as_ref().map(decoded).as_deref(), Some(&own()?.front_proxy))
            }
        };
        Ok(Some(Arc::new(config?).into()))
    }

    pub(super) fn advice(&self) -> &'static str {
        match self {
            Trust::Kubelet { .. } => {
                " (set serverTLSBootstrap in the kubelet's configuration, so that the cluster signs its certificate, \
                 or name its signer with --kubelet-certificate-authority)"
            }
            _ => "",
        }
    }
}
