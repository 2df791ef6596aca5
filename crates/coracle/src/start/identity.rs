//! The certificates that a server shows, and the authorities that it trusts.

use std::net::SocketAddr;
use std::sync::Arc;

use coracle_auth::{Authority, ClientCertificates, MASTERS, ServingCertificate, certified_names, server_config};
use coracle_object::Value;
use coracle_object::time::Timestamp;
use coracle_outbound::Identities;

use crate::Error;
use crate::builder::Names;
use crate::kubeconfig::KubeconfigFile;
use crate::options::Options;
use crate::renewal::Renewal;

pub(super) struct Identity {
    pub tls: rustls::ServerConfig,
    /// With the cluster's own certificate, if there are programs and `tls` has another.
    pub tls_for_pods: Option<rustls::ServerConfig>,
    /// Every name that its certificate is good for.
    pub server_names: Vec<String>,
    pub clients: Arc<ClientCertificates>,
    pub client_roots: String,
    /// For kubelets and aggregated API servers.
    pub outbound: Identities,
    pub front_proxy_root: String,
    pub kubeconfig: Value,
    pub renewal: Renewal,
}

impl Identity {
    pub fn new(
        options: &Options,
        names: &Names,
        kubeconfig_file: Option<Arc<KubeconfigFile>>,
        authority: Authority,
        address: SocketAddr,
        now: Timestamp,
    ) -> Result<Identity, Error> {
        let (brought, names) = (options.tls.serving.as_ref(), &names.certified);
        let issue = || authority.issue_for_server(names.clone(), now).and_then(|own| ServingCertificate::new(&own));
        let for_pods =
            (brought.is_some() && !options.programs.is_empty()).then(issue).transpose().map_err(Error::start)?;
        let serving = match brought {
            Some(own) => ServingCertificate::new(own),
            None => issue(),
        };
        let (serving, client_roots) =
            (serving.map_err(Error::start)?, options.tls.client_roots(authority.certificate()));
        let clients = Arc::new(ClientCertificates::trusting(&client_roots).map_err(Error::start)?);
        let front_proxy = authority.for_front_proxy().map_err(Error::start)?;
        let outbound = Identities {
            for_kubelets: authority
                .issue_for_user("kube-apiserver-kubelet-client", MASTERS, now)
                .map_err(Error::start)?,
            kubelet_authorities: options.kubelet_authority.clone().unwrap_or_else(|| authority.certificate().into()),
            front_proxy: front_proxy.issue_for_user("front-proxy-client", "front-proxy", now).map_err(Error::start)?,
        };
        let renewal = Renewal {
            server_roots: options.tls.server_roots(authority.certificate()),
            authority: Arc::new(authority),
            serving: brought.is_none().then(|| serving.clone()),
            names: names.clone(),
            url: format!("https://{address}"),
            kubeconfig_file,
            issued: now,
        };
        let brought_names = brought.and_then(|own| certified_names(&own.certificate));
        Ok(Identity {
            tls: server_config(serving, clients.clone()).map_err(Error::start)?,
            tls_for_pods: for_pods.map(|own| server_config(own, clients.clone())).transpose().map_err(Error::start)?,
            server_names: [names.clone(), brought_names.unwrap_or_default()].concat(),
            front_proxy_root: front_proxy.certificate().to_owned(),
            kubeconfig: renewal.kubeconfig(now)?,
            clients,
            client_roots,
            outbound,
            renewal,
        })
    }
}
