//! Wiring a cluster together.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use coracle_api::{Advertiser, Api, Tokens};
use coracle_auth::{ClientCertificates, ClusterKeys, ServingCertificate, certified_names, random_seed, server_config};
use coracle_controllers::Certifier;
use coracle_http::Server;
use coracle_object::Entropy;
use coracle_object::time::Clock;
use coracle_store::Store;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::builder::outbound;
use crate::controls::{Controls, MovableClock};
use crate::options::Options;
use crate::renewal::Renewal;
use crate::snapshot::Snapshots;
use crate::{Builder, Cluster, Error, data_folder, kubeconfig, manifests, records};

impl Builder {
    /// Returns once the cluster is usable: the system namespaces, the `default` ServiceAccount and the nodes
    /// exist, and everything to apply has been applied.
    pub async fn start(self) -> Result<Cluster, Error> {
        let Options { controllers, routes, admission, manifests, token_file, signing_key: own_key, audit_log } =
            Options::check(&self)?;
        let pod_rules = self.controls.pod_rules()?;
        let (cluster_cidr, groups) = (self.node_options.cluster_cidr()?, self.node_options.groups()?);
        let (settings, issuer, own_tls) = (self.settings()?, self.access.issuer()?, self.access.tls()?);
        let unusable = |problem| Error::Option { option: "--kubelet-certificate-authority", problem };
        let kubelet_authority = self.outbound.read_kubelet_authority().map_err(unusable)?;
        let names = self.names(settings.service_range.first_host().into())?;
        let asked = SocketAddr::new(self.bind_address, self.port);
        let unbound = |source| Error::Listen { address: asked, source };
        let listener = TcpListener::bind(asked).await.map_err(unbound)?;
        let address = reachable(listener.local_addr().map_err(unbound)?);

        let clock = Arc::new(MovableClock::default());
        let now = clock.now();
        let codec = self.storage.codec()?;
        let restored = self.storage.restored(&codec, now)?;
        if let (Some(restored), None) = (&restored, self.obstacle_to_test_controls()) {
            // The original's clock may have been advanced, and its objects must not be from the future.
            clock.raise_offset(restored.taken.duration_since(now));
        }
        let (store, keys) = match (&self.data_dir, restored) {
            #[cfg(feature = "etcd")]
            (_, restored) if self.etcd.is_chosen() => {
                crate::etcd::open(&self, &codec, restored, own_key.as_ref(), now).await?
            }
            (Some(folder), restored) => data_folder::open(folder, &codec, restored, now)?,
            (None, Some(restored)) => (Store::forked_from(&restored.objects), restored.keys),
            (None, None) => (Store::in_memory(), ClusterKeys::generate(now).map_err(Error::start)?),
        };
        let (authority, signing_key) = keys.parse().map_err(Error::start)?;
        self.kubeconfig_file.as_deref().map(kubeconfig::remove_stale).transpose()?;
        let tokens = Arc::new(Tokens::new(own_key.unwrap_or(signing_key), token_file).issued_by(issuer));
        let entropy = Entropy::from_seed(random_seed().map_err(Error::start)?);
        let api = Api::new(coracle_api::Config {
            store,
            clock: clock.clone(),
            entropy,
            tokens: tokens.clone(),
            admission,
            legacy_apis: self.legacy_apis,
        });
        let api = Arc::new(api.with_settings(settings));
        routes.into_iter().for_each(|route| api.route_service(route));
        let front_proxy = authority.for_front_proxy().map_err(Error::start)?;
        api.identify_as(outbound::identities(&authority, &front_proxy, kubelet_authority, now)?);

        let url = format!("https://{address}");
        let (server_roots, authority) = (own_tls.server_roots(authority.certificate()), Arc::new(authority));
        let renewal = Renewal {
            authority: authority.clone(),
            names: names.certified.clone(),
            url: url.clone(),
            server_roots: server_roots.clone(),
            kubeconfig_file: self.kubeconfig_file.clone(),
        };
        let kubeconfig = renewal.kubeconfig(now)?;
        let snapshots = Arc::new(Snapshots { api: api.clone(), keys: keys.into(), codec });
        let controls = Controls::new(api.clone(), clock, self.obstacle_to_test_controls());
        let mut cluster = Cluster {
            api: api.clone(),
            controls: controls.clone(),
            tasks: JoinSet::new(),
            candidate: None,
            url,
            kubeconfig,
            snapshots,
        };
        api.bootstrap().await.map_err(Error::start)?;
        api.start_services(address.port()).await.map_err(Error::start)?;
        let advertiser =
            Advertiser::new(api.clone(), (names.advertised, address.port()).into(), api.store().is_shared());
        cluster.tasks.spawn(advertiser.start().await);
        let brought_names = own_tls.serving.as_ref().and_then(|own| certified_names(&own.certificate));
        let server_names = [names.certified.clone(), brought_names.unwrap_or_default()].concat();
        let client_roots = own_tls.client_roots(authority.certificate());
        let config = coracle_controllers::Config {
            controllers,
            nodes: groups.as_ref().map_or(self.nodes, |groups| groups.node_count()),
            node_groups: groups.unwrap_or_default(),
            cluster_cidr,
            steering: controls.steering.clone(),
            tokens: Some(tokens),
            root_ca_pem: server_roots,
            client_ca_pem: client_roots.clone(),
            front_proxy_ca_pem: front_proxy.certificate().to_owned(),
            certifier: Some(Arc::new(Certifier { api: api.clone(), authority: authority.clone(), server_names })),
        };
        let own = (api.clone(), config.clone());
        cluster.run_controllers(address, move || coracle_controllers::run(own.0.clone(), own.1.clone()));

        let is_ours = own_tls.serving.is_none();
        let own = own_tls.serving.map_or_else(|| authority.issue_for_server(names.certified, now), Ok);
        let own = own.and_then(|own| ServingCertificate::new(&own)).map_err(Error::start)?;
        cluster.tasks.spawn(renewal.run(is_ours.then(|| own.clone()), api.clock().clone(), now));
        let clients = Arc::new(ClientCertificates::trusting(&client_roots).map_err(Error::start)?);
        let tls = server_config(own, clients.clone()).map_err(Error::start)?;
        let server = Arc::new(
            controls
                .install(Server::new(api.clone(), clients, address.to_string()))
                .described_by(self.descriptions)
                .with_control("deletions", Arc::new(records::Deletions(api.clone())))
                .with_control("contested-fields", Arc::new(records::ContestedFields(api.clone())))
                .with_control("snapshot", cluster.snapshots.clone())
                .audited_in(audit_log),
        );

        if !cluster.becomes_usable(&config).await {
            return Err(Error::start(
                "the nodes or the default ServiceAccount never came up; --log-level debug shows why",
            ));
        }
        if !pod_rules.is_empty() {
            controls.add_pod_rules(&pod_rules).await.map_err(Error::start)?;
        }
        manifests::apply(&api, manifests, config.controllers.runs("service-accounts")).await?;
        // Connections have been waiting in the backlog, so the first answer already comes from a usable cluster.
        cluster.tasks.spawn(coracle_http::serve(listener, tls, server));
        if let Some(file) = &self.kubeconfig_file {
            kubeconfig::write(file, &cluster.kubeconfig)?;
        }
        Ok(cluster)
    }
}

/// Where a client on this machine finds a listener.
fn reachable(bound: SocketAddr) -> SocketAddr {
    match bound.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, bound.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, bound.port()).into(),
        _ => bound,
    }
}
