//! The parts of a server, wired together. The verbs are in `read.rs`, `write.rs`, `delete.rs` and
//! `subresource/connect.rs`.

use std::sync::Arc;

use coracle_auth::MASTERS;
use coracle_object::resources::CRDS;
use coracle_object::time::{Clock, Timestamp};
use coracle_object::{Entropy, GroupResource, Key, Status, User, Value};
use coracle_outbound::Outbound;
use coracle_release::Release;
use coracle_store::{Derived, Object, Store};

use crate::custom::CompiledCrds;
use crate::subresource::connect::Connector;
use crate::write::{Ceiling, Storage};
use crate::{
    Aggregator, Assumptions, Authenticator, Authorizer, Catalog, Chain, Contests, DynamicAdmission, InternalRecords,
    Request, Settings, SimulatedLogs, Tokens, Writers, shared,
};

pub struct Config {
    pub store: Store,
    pub clock: Arc<dyn Clock>,
    pub entropy: Entropy,
    pub tokens: Arc<Tokens>,
    pub admission: Chain,
    /// Serve the workload versions that Kubernetes has removed.
    pub legacy_apis: bool,
    pub settings: Settings,
}

pub struct Api {
    pub(crate) store: Arc<Store>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) entropy: Arc<Entropy>,
    pub(crate) settings: Settings,
    pub(crate) built_in: Catalog,
    catalog: Derived<(CompiledCrds, Arc<Catalog>)>,
    pub(crate) authenticator: Authenticator,
    pub(crate) authorizer: Authorizer,
    pub(crate) admission: Chain,
    pub(crate) dynamic_admission: DynamicAdmission,
    pub(crate) storage: Storage,
    pub(crate) outbound: Arc<Outbound>,
    pub(crate) connector: Connector,
    pub(crate) aggregator: Aggregator,
    pub(crate) assumptions: Assumptions,
    internal_records: InternalRecords,
    /// The server itself, when it writes on its own behalf.
    pub(crate) system_user: Arc<User>,
}

impl Api {
    pub fn new(config: Config) -> Api {
        let Config { store, clock, entropy, tokens, admission, legacy_apis, settings } = config;
        let (store, entropy) = (Arc::new(store), Arc::new(entropy));
        let system_user = Arc::new(User::new("system:apiserver", &[MASTERS]));
        let outbound = Arc::new(Outbound::new(&store, settings.original.clone()));
        let internal_records = InternalRecords::new(store.clone(), clock.clone(), entropy.clone());
        let assumptions = Assumptions::new(internal_records.clone(), !settings.assume_nothing);
        let ceiling = Ceiling { max_objects: settings.max_objects, exempt: system_user.clone() };
        Api {
            catalog: Derived::new(vec![store.collection(&CRDS)]),
            built_in: Catalog::built_in(&store, legacy_apis, &settings),
            authenticator: Authenticator::new(tokens, store.clone(), clock.clone()),
            authorizer: Authorizer::new(settings.authorization.clone(), settings.release, store.clone()),
            dynamic_admission: DynamicAdmission::new(&store),
            storage: Storage::new(store.clone(), clock.clone(), ceiling),
            connector: Connector::new(store.clone(), clock.clone(), outbound.clone()),
            aggregator: Aggregator::new(&store, clock.clone(), outbound.clone(), assumptions.clone()),
            store,
            clock,
            entropy,
            settings,
            admission,
            outbound,
            assumptions,
            internal_records,
            system_user,
        }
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

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn release(&self) -> &Release {
        &self.settings.release
    }

    pub fn authenticator(&self) -> &Authenticator {
        &self.authenticator
    }

    pub fn authorizer(&self) -> &Authorizer {
        &self.authorizer
    }

    pub fn dynamic_admission(&self) -> &DynamicAdmission {
        &self.dynamic_admission
    }

    pub fn outbound(&self) -> &Outbound {
        &self.outbound
    }

    pub fn aggregator(&self) -> &Aggregator {
        &self.aggregator
    }

    pub fn assumptions(&self) -> &Assumptions {
        &self.assumptions
    }

    pub fn internal_records(&self) -> &InternalRecords {
        &self.internal_records
    }

    pub fn writers(&self) -> &Writers {
        &self.storage.writers
    }

    pub fn contests(&self) -> &Contests {
        &self.storage.contests
    }

    /// Until this is called, simulated containers print nothing.
    pub fn simulate_logs(&self, logs: Arc<dyn SimulatedLogs>) {
        self.connector.simulated_logs.get_or_init(|| logs);
    }

    /// The deletions of the objects that have had this name, newest first, and how far back the record reaches.
    pub fn deletions_of(&self, resource: &GroupResource, key: &Key) -> Value {
        self.storage.deletions.of_name(&self.catalog(), resource, key)
    }

    /// The resources that are served now.
    pub fn catalog(&self) -> Arc<Catalog> {
        let current = self.catalog.get(|sources, previous| {
            let known = previous.map(|(compiled, _)| compiled);
            let compiled = known.unwrap_or(&CompiledCrds::default()).updated(&sources[0], self);
            let (served, unserved) = compiled.resources();
            (compiled, Arc::new(self.built_in.with_custom(served, unserved)))
        });
        current.1.clone()
    }

    /// An object as it is stored, for admission and other checks.
    pub fn stored(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.store.get(resource, namespace, name)
    }

    /// Whether this is a copy of another cluster, which may have an object that the copy was not given.
    pub fn lacks(&self, resource: &GroupResource, namespace: &str, name: &str) -> bool {
        self.settings.original.as_ref().is_some_and(|original| original.lacks(resource, namespace, name))
            && self.stored(resource, namespace, name).is_none()
    }

    /// Waits until memory has every write that any server has acknowledged.
    pub async fn catch_up(&self) -> Result<(), Status> {
        shared::catch_up(&self.store).await
    }

    /// A request that the server makes of itself.
    pub fn own_request(&self, resource: &GroupResource, namespace: &str, name: &str) -> Result<Request, Status> {
        let found = self.catalog().preferred(resource).ok_or_else(|| Status::not_found(resource, name))?;
        Ok(Request::new(self.system_user.clone(), found, namespace, name).managed_by("kube-apiserver"))
    }
}
