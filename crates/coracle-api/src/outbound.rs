//! Calls to webhooks, for admission and for conversion.

mod peer;
mod reply;
mod route;

use std::sync::Arc;
use std::time::Duration;

use coracle_cel::go::Url;
use coracle_object::text::{from_base64, quote};
use coracle_object::{GroupResource, Key, Str, Value, json};
use coracle_store::{Collection, Store};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use self::peer::{Address, Peer};
pub use self::route::ServiceRoute;

/// Beyond so many servers the kept connections are dropped, since nothing says when a webhook has gone.
const MOST_PEERS: usize = 200;

pub(crate) struct Outbound {
    services: Arc<Collection>,
    routes: RwLock<FxHashMap<Key, ServiceRoute>>,
    /// By address and `caBundle`.
    peers: Mutex<FxHashMap<(Address, Str), Arc<Peer>>>,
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
        let services = store.collection(&GroupResource::of("", "services"));
        Outbound { services, routes: RwLock::default(), peers: Mutex::default() }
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
        let (host, port) =
            if service.is_set() { self.resolve(service, port).map_err(failed)? } else { (name.into(), port) };
        let peer = self.peer(Address { name: name.into(), host, port }, client_config["caBundle"].to_str())?;
        let exchange = tokio::time::timeout(timeout, peer.post(&url.host, &target, json::to_vec(review))).await;
        let response = exchange.unwrap_or_else(|_| Err("context deadline exceeded".into())).map_err(failed)?;
        reply::read(&response).map_err(CallError::Failed)
    }

    /// Cluster and Pod addresses are made up, and may belong to strangers: they are never dialled.
    fn resolve(&self, reference: &Value, port: u16) -> Result<(Str, u16), String> {
        let key = Key::new(reference["namespace"].str(), reference["name"].str());
        if let Some(route) = self.routes.read().get(&key) {
            return Ok((route.host.clone(), route.port));
        }
        let problem = match self.services.get(&key) {
            Some(service) if service.value.at("spec.type") == "ExternalName" => {
                return Ok((service.value.at("spec.externalName").to_str(), port));
            }
            Some(_) => format!("no endpoints available for service {}", quote(key.name())),
            None => format!("service {} not found", quote(key.name())),
        };
        Err(format!(
            "{problem} (simulated Pods serve nothing: to call a local process, use --route-service {key}=HOST:PORT)"
        ))
    }

    fn peer(&self, address: Address, bundle: Str) -> Result<Arc<Peer>, CallError> {
        let key = (address, bundle);
        if let Some(known) = self.peers.lock().get(&key) {
            return Ok(known.clone());
        }
        let tls =
            coracle_auth::client_config(&from_base64(&key.1).unwrap_or_default()).map_err(CallError::Configuration)?;
        let peer = Arc::new(Peer::new(key.0.clone(), Arc::new(tls).into()));
        let mut peers = self.peers.lock();
        if peers.len() >= MOST_PEERS {
            peers.clear();
        }
        Ok(peers.entry(key).or_insert(peer).clone())
    }
}

/// Go's client cleans the path, on which envtest's `//mutate-…` relies.
fn clean(path: &str) -> String {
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
