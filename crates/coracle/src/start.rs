//! Wiring a cluster together, from the store upwards.

mod identity;
mod programs;
mod storage;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;

use coracle_api::{Api, EndpointReconciler, Settings, Tokens};
use coracle_auth::random_seed;
use coracle_controllers::{Config, CsrAuthority};
use coracle_http::Server;
use coracle_object::Entropy;
use coracle_object::time::Clock;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::identity::Identity;
use crate::controls::{Controls, MovableClock};
use crate::kubeconfig::KubeconfigFile;
use crate::options::Options;
use crate::shape::{record, upgrade};
use crate::snapshot::Snapshots;
use crate::{Builder, Cluster, Error, kubeconfig, manifests, origin, records};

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
        let kubeconfig_file = self.kubeconfig_file.as_deref().map(KubeconfigFile::claim).transpose()?.map(Arc::new);
        let options = Options::check(&self)?;
        let (listener, address) = listen(SocketAddr::new(self.bind_address, self.port))?;
        let clock = Arc::new(MovableClock::default());
        let (store, keys, remembered) = self.open_store(&options, &clock).await?;
        kubeconfig_file.as_deref().map(KubeconfigFile::remove_stale).transpose()?;
        let shape = remembered.shape.parse()?;
        for key in shape.runtime_config.unmet(shape.release) {
            tracing::warn!("--runtime-config switches on {key:?}, which Coracle does not have in this release");
        }
        let names = self.names(shape.service_range.first_host())?;

        let (authority, signing_key) = keys.parse().map_err(Error::start)?;
        let identity = Identity::new(&options, &names, kubeconfig_file.clone(), authority, address, clock.real_now())?;
        let tokens = Tokens::new(options.signing_key.unwrap_or(signing_key), options.token_file);
        let tokens = Arc::new(tokens.issued_by(options.issuer));
        let original = origin::original_of(&store)?;
        let api = Api::new(coracle_api::Config {
            store,
            clock: clock.clone(),
            entropy: Entropy::from_seed(self.hooks.seed.map_or_else(random_seed, Ok).map_err(Error::start)?),
            tokens: tokens.clone(),
            admission: options.admission,
            legacy_apis: shape.legacy_apis,
            settings: Settings { original: original.clone(), ..self.settings(&shape)? },
        });
        let api = Arc::new(api);
        options.routes.into_iter().for_each(|route| api.outbound().add_route(route));
        api.outbound().identify_as(identity.outbound);

        // A certificate that was brought need not name the `kubernetes` Service, so Pods then get a port of their own.
        let for_pods = identity.tls_for_pods.map(|tls| listen((Ipv4Addr::LOCALHOST, 0).into()).map(|own| (own, tls)));
        let for_pods = for_pods.transpose()?;
        let address_for_pods = for_pods.as_ref().map_or(address, |((_, address), _)| *address);
        let root_ca_pem = identity.renewal.server_roots.clone();
        let programs = self.start_programs(options.programs, api.clone(), address_for_pods, root_ca_pem).await?;

        let mut cluster = Cluster {
            programs: programs.clone(),
            api: api.clone(),
            controls: Controls::new(api.clone(), clock, self.obstacle_to_test_controls(), self.is_stored()),
            snapshots: Arc::new(Snapshots {
                api: api.clone(),
                keys: keys.into(),
                codec: options.codec,
                first_pass: Default::default(),
            }),
            tasks: JoinSet::new(),
            server: None,
            candidate: None,
            url: identity.renewal.url.clone(),
            kubeconfig: kubeconfig::text(&identity.kubeconfig),
            passing_file: None,
        };
        let (authority, server_names) = (identity.renewal.authority.clone(), identity.server_names);
        let config = shape.configure(Config {
            assume_nothing: !api.assumptions().are_allowed(),
            steering: cluster.controls.steering.clone(),
            tokens: Some(tokens),
            root_ca_pem: identity.renewal.server_roots.clone(),
            client_ca_pem: identity.client_roots,
            front_proxy_ca_pem: identity.front_proxy_root,
            runtime: programs.map(|programs| coracle_kubelet::Runtime(programs)),
            csr_authority: Some(Arc::new(CsrAuthority { api: api.clone(), authority, server_names })),
            original,
            ..Config::default()
        });
        let coming_up = async {
            upgrade::store(api.store(), api.release()).await?;
            // It goes before any other object, so that objects without it are always those of an earlier release.
            record::keep(api.store(), &remembered, &options.shape).await.map_err(Error::start)?;
            cluster.come_up(address, (names.advertised, address.port()).into(), &config).await
        };
        api.store().before_serving(coming_up).await.map_err(Error::start)??;
        cluster.tasks.spawn(identity.renewal.run(api.clock().clone()));

        if !options.pod_rules.is_empty() {
            cluster.controls.add_pod_rules(&options.pod_rules).await.map_err(Error::start)?;
        }
        // A copied namespace is at rest, and is not given an account that it lacks.
        let accounts_are_made = config.controllers.runs("service-accounts") && config.original.is_none();
        manifests::apply(&api, options.manifests, accounts_are_made).await?;
        let server = cluster.with_own_routes(Server::new(api, identity.clients, address.to_string()));
        let server = server.intercepted_by(self.hooks.interceptor.clone());
        let server = Arc::new(server.described_by(self.descriptions).audited_in(options.audit_log));
        cluster.server = Some(server.clone());
        if let Some(((listener, _), tls)) = for_pods {
            cluster.tasks.spawn(coracle_http::serve(listener, tls, server.clone()));
        }
        // Connections have been waiting in the backlog, so the first answer already comes from a usable cluster.
        cluster.tasks.spawn(coracle_http::serve(listener, identity.tls, server));
        if let Some(file) = kubeconfig_file {
            file.write(&identity.kubeconfig)?;
            cluster.passing_file = (!self.is_stored()).then_some(file);
        }
        Ok(cluster)
    }
}

impl Cluster {
    async fn come_up(&mut self, address: SocketAddr, advertised: SocketAddr, config: &Config) -> Result<(), Error> {
        coracle_api::bootstrap(&self.api, address.port()).await.map_err(Error::start)?;
        let in_use = self.run_controllers(address, config);
        let advertiser = EndpointReconciler::new(self.api.clone(), advertised, self.api.store().is_shared());
        self.tasks.spawn(advertiser.start().await);
        self.become_usable(&in_use).await
    }

    fn with_own_routes(&self, server: Server) -> Server {
        (self.controls.install(server))
            .with_control("deletions", Arc::new(records::Deletions(self.api.clone())))
            .with_control("contested-fields", Arc::new(records::ContestedFields(self.api.clone())))
            .with_control("original", Arc::new(records::Original(self.api.clone())))
            .with_control("service-routes", Arc::new(records::ServiceRoutes(self.api.clone())))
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
