//! Wiring a cluster together, from the store upwards.

mod identity;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;

use coracle_api::{Advertiser, Api, Tokens};
use coracle_auth::{ClusterKeys, random_seed};
use coracle_controllers::{Certifier, Config};
use coracle_http::Server;
use coracle_object::Entropy;
use coracle_object::time::Clock;
use coracle_store::Store;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::identity::Identity;
use crate::controls::{Controls, MovableClock};
use crate::options::Options;
use crate::snapshot::Snapshots;
use crate::{Builder, Cluster, Error, data_folder, kubeconfig, manifests, records};

impl Builder {
    /// Returns once the cluster is usable: the system namespaces, the `default` ServiceAccount and the nodes
    /// exist, and everything to apply has been applied.
    pub async fn start(self) -> Result<Cluster, Error> {
        self.starting().await
    }

    /// An `async fn` is compiled in the crate that awaits it. Without the box, each user would compile the server again.
    #[inline(never)]
    fn starting(self) -> Pin<Box<dyn Future<Output = Result<Cluster, Error>> + Send>> {
        Box::pin(self.assemble())
    }

    async fn assemble(self) -> Result<Cluster, Error> {
        let options = Options::check(&self)?;
        let (listener, address) = listen(SocketAddr::new(self.bind_address, self.port))?;
        let clock = Arc::new(MovableClock::default());
        let (store, keys) = self.open_store(&options, &clock).await?;
        self.kubeconfig_file.as_deref().map(kubeconfig::remove_stale).transpose()?;

        let (authority, signing_key) = keys.parse().map_err(Error::start)?;
        let identity = Identity::new(&self, &options, authority, address, clock.real_now())?;
        let tokens = Tokens::new(options.signing_key.unwrap_or(signing_key), options.token_file);
        let tokens = Arc::new(tokens.issued_by(options.issuer));
        let api = Api::new(coracle_api::Config {
            store,
            clock: clock.clone(),
            entropy: Entropy::from_seed(random_seed().map_err(Error::start)?),
            tokens: tokens.clone(),
            admission: options.admission,
            legacy_apis: self.legacy_apis,
        });
        let api = Arc::new(api.with_settings(options.settings));
        options.routes.into_iter().for_each(|route| api.route_service(route));
        api.identify_as(identity.outbound);

        let mut cluster = Cluster {
            api: api.clone(),
            controls: Controls::new(api.clone(), clock, self.obstacle_to_test_controls()),
            snapshots: Arc::new(Snapshots { api: api.clone(), keys: keys.into(), codec: options.codec }),
            tasks: JoinSet::new(),
            server: None,
            candidate: None,
            url: identity.renewal.url.clone(),
            kubeconfig: identity.kubeconfig,
        };
        let (authority, server_names) = (identity.renewal.authority.clone(), identity.server_names);
        let config = Config {
            controllers: options.controllers,
            nodes: options.node_groups.as_ref().map_or(self.nodes, |groups| groups.node_count()),
            node_groups: options.node_groups.unwrap_or_default(),
            cluster_cidr: options.cluster_cidr,
            steering: cluster.controls.steering.clone(),
            tokens: Some(tokens),
            root_ca_pem: identity.renewal.server_roots.clone(),
            client_ca_pem: identity.client_roots,
            front_proxy_ca_pem: identity.front_proxy_root,
            certifier: Some(Arc::new(Certifier { api: api.clone(), authority, server_names })),
        };
        let advertised = (options.names.advertised, address.port()).into();
        api.store().before_serving(cluster.come_up(address, advertised, &config)).await.map_err(Error::start)??;
        cluster.tasks.spawn(identity.renewal.run(api.clock().clone()));

        if !options.pod_rules.is_empty() {
            cluster.controls.add_pod_rules(&options.pod_rules).await.map_err(Error::start)?;
        }
        manifests::apply(&api, options.manifests, config.controllers.runs("service-accounts")).await?;
        let server = cluster.with_own_routes(Server::new(api, identity.clients, address.to_string()));
        let server = Arc::new(server.described_by(self.descriptions).audited_in(options.audit_log));
        cluster.server = Some(server.clone());
        // Connections have been waiting in the backlog, so the first answer already comes from a usable cluster.
        cluster.tasks.spawn(coracle_http::serve(listener, identity.tls, server));
        if let Some(file) = &self.kubeconfig_file {
            kubeconfig::write(file, &cluster.kubeconfig)?;
        }
        Ok(cluster)
    }

    async fn open_store(&self, options: &Options, clock: &MovableClock) -> Result<(Store, ClusterKeys), Error> {
        let (now, codec) = (clock.now(), &options.codec);
        let restored = self.storage.restored(codec, now)?;
        if let (Some(restored), None) = (&restored, self.obstacle_to_test_controls()) {
            // The original's clock may have been advanced, and its objects must not be from the future.
            clock.raise_offset(restored.taken.duration_since(now));
        }
        match (&self.data_dir, restored) {
            #[cfg(feature = "etcd")]
            (_, restored) if self.etcd.is_chosen() => {
                crate::etcd::open(self, codec, restored, options.signing_key.as_ref(), now).await
            }
            (Some(folder), restored) => data_folder::open(folder, codec, restored, now),
            (None, Some(restored)) => Ok((Store::forked_from(&restored.objects), restored.keys)),
            (None, None) => Ok((Store::in_memory(), ClusterKeys::generate(now).map_err(Error::start)?)),
        }
    }
}

impl Cluster {
    async fn come_up(&mut self, address: SocketAddr, advertised: SocketAddr, config: &Config) -> Result<(), Error> {
        self.api.bootstrap(address.port()).await.map_err(Error::start)?;
        self.run_controllers(address, config);
        let advertiser = Advertiser::new(self.api.clone(), advertised, self.api.store().is_shared());
        self.tasks.spawn(advertiser.start().await);
        self.become_usable(config).await
    }

    fn with_own_routes(&self, server: Server) -> Server {
        (self.controls.install(server))
            .with_control("deletions", Arc::new(records::Deletions(self.api.clone())))
            .with_control("contested-fields", Arc::new(records::ContestedFields(self.api.clone())))
            .with_control("snapshot", self.snapshots.clone())
    }
}

/// The listener, and where a client on this machine finds it.
fn listen(asked: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    let unbound = |source| Error::Listen { address: asked, source };
    let listener = coracle_http::listen(asked).map_err(unbound)?;
    let bound = listener.local_addr().map_err(unbound)?;
    let reachable = match bound.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, bound.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, bound.port()).into(),
        _ => bound,
    };
    Ok((listener, reachable))
}
