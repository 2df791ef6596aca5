//! Calls to other servers: webhooks, kubelets, aggregated APIs and whatever is proxied to.
//!
//! Start at [`Outbound`], which finds where a Service is really served and keeps a [`Peer`] for each server.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod endpoints;
mod peer;
mod programs;
mod redirect;
mod reply;
mod route;
mod socket;
mod trust;
mod webhook;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use coracle_object::{Key, Original};
use coracle_store::Store;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use self::endpoints::Directory;
pub use self::endpoints::{Endpoint, Unserved, is_simulated_node};
pub use self::peer::{Address, Outgoing, Peer, outgoing};
pub use self::programs::ProgramNetwork;
use self::programs::{Dialer, Programs};
pub use self::reply::{bare_refusal, read as read_reply};
pub use self::route::ServiceRoute;
pub use self::socket::tune_socket;
pub use self::trust::{Identities, Trust};
pub use self::webhook::CallError;

/// Beyond so many servers the kept connections are dropped, since nothing says when a webhook has gone.
const MOST_PEERS: usize = 200;

/// With whether it is a program.
type PeerKey = (Address, Trust, bool);

pub struct Outbound {
    directory: Directory,
    /// A copy of another cluster calls only its programs and routes: every other address in it is the original's.
    original: Option<Arc<Original>>,
    identities: OnceLock<Identities>,
    turns: AtomicUsize,
    routes: RwLock<FxHashMap<Key, ServiceRoute>>,
    programs: Programs,
    peers: Mutex<FxHashMap<PeerKey, Arc<Peer>>>,
}

impl Outbound {
    pub fn new(store: &Store, original: Option<Arc<Original>>) -> Outbound {
        Outbound {
            directory: Directory::of(store),
            original,
            identities: OnceLock::new(),
            turns: AtomicUsize::new(0),
            routes: RwLock::default(),
            programs: Programs::default(),
            peers: Mutex::default(),
        }
    }

    /// Gives the server what it needs to call kubelets and aggregated APIs.
    pub fn identify_as(&self, identities: Identities) {
        self.identities.get_or_init(|| identities);
    }

    /// The Services that have a route.
    pub fn routed_services(&self) -> Vec<Key> {
        self.routes.read().keys().cloned().collect()
    }

    /// From now on, the Service is called at the route's address.
    pub fn add_route(&self, route: ServiceRoute) {
        self.routes.write().insert(route.service.clone(), route);
    }

    /// Counts up, for choosing among endpoints.
    pub fn turn(&self) -> usize {
        self.turns.fetch_add(1, Ordering::Relaxed)
    }

    pub fn peer(&self, address: Address, trust: Trust) -> Result<Arc<Peer>, String> {
        let dialer = self.dialer_for(&address.host, address.port);
        let key = (address, trust, matches!(dialer, Dialer::Program(..)));
        if let Some(known) = self.peers.lock().get(&key) {
            return Ok(known.clone());
        }
        let peer = Arc::new(Peer::new(key.0.clone(), dialer, key.1.connector(self.identities.get())?, key.1.advice()));
        let mut peers = self.peers.lock();
        if peers.len() >= MOST_PEERS {
            peers.clear();
        }
        Ok(peers.entry(key).or_insert(peer).clone())
    }
}

/// Go's client cleans the path, on which envtest's `//mutate-…` relies.
pub fn clean(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    format!("/{}", segments.join("/"))
}
