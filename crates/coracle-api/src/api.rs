//! What every request shares.

use std::sync::{Arc, OnceLock};

use coracle_auth::MASTERS;
use coracle_object::resources::DEFINITIONS;
use coracle_object::time::{Clock, Timestamp};
use coracle_object::{Entropy, GroupResource, Key, Status, User};
use coracle_store::{Object, Store};

use crate::access::node::Uses;
use crate::access::{Rbac, Tokens};
use crate::admission::Chain;
use crate::admission::Configured;
use crate::aggregation::Aggregation;
use crate::custom::Compiled;
use crate::derived::Derived;
use crate::outbound::{Identities, Outbound, ServiceRoute};
use crate::records::{Contests, Deletions};
use crate::write::Undefaulted;
use crate::writers::Writers;
use crate::{Catalog, Request, Settings, SimulatedLogs};

pub struct Config {
    pub store: Store,
    pub clock: Arc<dyn Clock>,
    pub entropy: Entropy,
    pub tokens: Arc<Tokens>,
    pub admission: Chain,
    /// Serve the workload versions that Kubernetes has removed.
    pub legacy_apis: bool,
}

pub struct Api {
    pub(crate) store: Store,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) entropy: Arc<Entropy>,
    pub(crate) tokens: Arc<Tokens>,
    pub(crate) rbac: Rbac,
    pub(crate) writers: Writers,
    pub(crate) undefaulted: Undefaulted,
    pub(crate) node_uses: Uses,
    pub(crate) admission: Chain,
    pub(crate) configured: Configured,
    pub(crate) outbound: Arc<Outbound>,
    pub(crate) aggregation: Aggregation,
    pub(crate) simulated_logs: OnceLock<Arc<dyn SimulatedLogs>>,
    pub(crate) built_in: Catalog,
    pub(crate) settings: Settings,
    pub(crate) deletions: Deletions,
    pub(crate) contests: Contests,
    catalog: Derived<(Compiled, Arc<Catalog>)>,
    /// The server itself, when it writes on its own behalf.
    pub(crate) system_user: Arc<User>,
}

impl Api {
    pub fn new(config: Config) -> Api {
        let Config { store, clock, entropy, tokens, admission, legacy_apis } = config;
        let built_in = Catalog::built_in(&store, legacy_apis);
        let catalog = Derived::new(vec![store.collection(&DEFINITIONS)]);
        let system_user = Arc::new(User::new("system:apiserver", &[MASTERS]));
        let outbound = Arc::new(Outbound::new(&store));
        Api {
            outbound,
            aggregation: Aggregation::new(&store),
            simulated_logs: OnceLock::new(),
            deletions: Deletions::new(clock.now()),
            contests: Contests::default(),
            configured: Configured::new(&store),
            rbac: Rbac::new(&store),
            writers: Writers::default(),
            undefaulted: Undefaulted::default(),
            node_uses: Uses::new(&store),
            tokens,
            store,
            clock,
            entropy: Arc::new(entropy),
            admission,
            built_in,
            settings: Settings::default(),
            catalog,
            system_user,
        }
    }

    /// From now on, the Service is called at the route's address.
    pub fn route_service(&self, route: ServiceRoute) {
        self.outbound.add_route(route);
    }

    /// The Services that have a route.
    pub fn routed_services(&self) -> Vec<Key> {
        self.outbound.routed_services()
    }

    /// Gives the server what it needs to call kubelets and aggregated APIs.
    pub fn identify_as(&self, identities: Identities) {
        self.outbound.identities.get_or_init(|| identities);
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn clock(&self) -> &Arc<dyn Clock> {
        &self.clock
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn entropy(&self) -> &Entropy {
        &self.entropy
    }

    /// The resources that are served now.
    pub fn catalog(&self) -> Arc<Catalog> {
        let current = self.catalog.get(|sources, previous| {
            let known = previous.map(|(compiled, _)| compiled);
            let compiled = known.unwrap_or(&Compiled::default()).updated(&sources[0], self);
            let (served, unserved) = compiled.resources();
            (compiled, Arc::new(self.built_in.with_custom(served, unserved)))
        });
        current.1.clone()
    }

    /// An object as it is stored, for admission and other checks.
    pub fn stored(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.store.collection(resource).get(&Key::new(namespace, name))
    }

    /// A request that the server makes of itself.
    pub fn own_request(&self, resource: &GroupResource, namespace: &str, name: &str) -> Result<Request, Status> {
        let found = self.catalog().preferred(resource).ok_or_else(|| Status::not_found(resource, name))?;
        Ok(Request::new(self.system_user.clone(), found, namespace, name).managed_by("kube-apiserver"))
    }
}
