//! Calls to other servers: webhooks, kubelets, aggregated APIs and whatever is proxied to.

mod endpoints;
mod peer;
mod reply;
mod route;
mod socket;
mod trust;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use coracle_object::text::quote;
use coracle_object::{Key, Value, json};
use coracle_schema::go::Url;
use coracle_store::Store;
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST, USER_AGENT};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use self::endpoints::Directory;
pub(crate) use self::endpoints::{Endpoint, Unserved, is_simulated_node};
pub(crate) use self::peer::Address;
pub use self::peer::{Outgoing, Peer, outgoing};
pub use self::reply::bare_refusal;
pub(crate) use self::reply::read as read_reply;
pub use self::route::ServiceRoute;
pub use self::socket::tune_socket;
pub use self::trust::Identities;
pub(crate) use self::trust::Trust;

/// Beyond so many servers the kept connections are dropped, since nothing says when a webhook has gone.
const MOST_PEERS: usize = 200;

pub(crate) struct Outbound {
    directory: Directory,
    pub identities: OnceLock<Identities>,
    turns: AtomicUsize,
    routes: RwLock<FxHashMap<Key, ServiceRoute>>,
    peers: Mutex<FxHashMap<(Address, Trust), Arc<Peer>>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum CallError {
    /// The `clientConfig` cannot be used.
    #[error("{0}")]
    Configuration(String),
    #[error("{0}")]
    Failed(String),
}

impl Outbound {
    pub fn new(store: &Store) -> Outbound {
        Outbound {
            directory: Directory::of(store),
            identities: OnceLock::new(),
            turns: AtomicUsize::new(0),
            routes: RwLock::default(),
            peers: Mutex::default(),
        }
    }

    pub fn add_route(&self, route: ServiceRoute) {
        self.routes.write().insert(route.service.clone(), route);
    }

    /// Sends a review to where a `WebhookClientConfig` points, and gives the JSON that comes back.
    /// The timeout runs on real time, as the other end does.
    pub async fn post(&self, client_config: &Value, review: &Value, timeout: Duration) -> Result<Value, CallError> {
        let service = &client_config["service"];
        let url = match client_config["url"].as_str() {
            Some(url) => Url::parse(url).map_err(CallError::Configuration)?,
            None => {
                let host = format!("{}.{}.svc:{}", service["name"].str(), service["namespace"].str(), service["port"]);
                Url { host, path: service["path"].str().into(), ..Url::default() }
            }
        };
        let target = format!("{}?timeout={}s", clean(&url.escaped_path()), timeout.as_secs());
        let failed =
            |why: String| CallError::Failed(format!("Post {}: {why}", quote(&format!("https://{}{target}", url.host))));

        let (name, port) = url.hostname_and_port();
        let port =
            if port.is_empty() { 443 } else { port.parse().map_err(|_| failed(format!("invalid port {port}")))? };
        let key = Key::new(service["namespace"].str(), service["name"].str());
        let (host, port) = match service.is_set() {
            true => self.resolve(&key, port).map_err(|unserved| failed(unserved.explain(&key, port)))?,
            false => (name.into(), port),
        };
        let trust = Trust::Webhook { bundle: client_config["caBundle"].to_str() };
        let peer = self.peer(Address { name: name.into(), host, port }, trust).map_err(CallError::Configuration)?;
        let request = hyper::Request::post(&target)
            .header(HOST, &url.host)
            .header(USER_AGENT, "kube-apiserver-admission")
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, */*");
        let request = request.body(outgoing(json::to_vec(review))).map_err(|error| failed(error.to_string()))?;
        let exchange = tokio::time::timeout(timeout, peer.exchange(request)).await;
        let response = exchange.unwrap_or_else(|_| Err("context deadline exceeded".into())).map_err(failed)?;
        reply::read(&response).map_err(|refusal| CallError::Failed(refusal.to_string()))
    }

    /// Counts up, for choosing among endpoints.
    pub fn turn(&self) -> usize {
        self.turns.fetch_add(1, Ordering::Relaxed)
    }

    pub fn peer(&self, address: Address, trust: Trust) -> Result<Arc<Peer>, String> {
        let key = (address, trust);
        if let Some(known) = self.peers.lock().get(&key) {
            return Ok(known.clone());
        }
        let peer = Arc::new(Peer::new(key.0.clone(), key.1.connector(self.identities.get())?, key.1.advice()));
        let mut peers = self.peers.lock();
        if peers.len() >= MOST_PEERS {
            peers.clear();
        }
        Ok(peers.entry(key).or_insert(peer).clone())
    }
}

/// Go's client cleans the path, on which envtest's `//mutate-…` relies.
pub(crate) fn clean(path: &str) -> String {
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
