//! Cluster IPs, as kube-proxy makes them work. The node has each, and passes its TCP connections on to the endpoints
//! that the API server would call itself.
//!
//! A port is listened on only while something serves it, so that a client which waits for it is refused until then.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use coracle_object::resources::{ENDPOINT_SLICES, ENDPOINTS, SERVICES};
use coracle_object::well_known::SERVICE_NAME;
use coracle_object::{Key, Value};
use coracle_sandbox::relay;
use coracle_store::Change;
use rustc_hash::FxHashMap;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::node::Node;

pub struct Services {
    node: Arc<Node>,
    proxies: Mutex<FxHashMap<Key, Proxy>>,
}

#[derive(Default)]
struct Proxy {
    addresses: Vec<IpAddr>,
    listeners: FxHashMap<SocketAddr, JoinSet<()>>,
}

pub fn cluster_ips(service: &Value) -> Vec<IpAddr> {
    service["spec"]["clusterIPs"].strings().filter_map(|address| address.parse().ok()).collect()
}

pub fn is_api_server(service: &Key) -> bool {
    service.as_str() == "default/kubernetes"
}

impl Services {
    pub fn new(node: Arc<Node>) -> Services {
        Services { node, proxies: Mutex::default() }
    }

    pub async fn update_all(&self) {
        for service in self.node.api.store().collection(&SERVICES).all("") {
            self.update(&service.meta().key()).await;
        }
    }

    pub async fn observe(&self, change: &Change) {
        if change.resource == SERVICES || change.resource == ENDPOINTS {
            self.update(&change.key).await;
        } else if change.resource == ENDPOINT_SLICES
            && let Some(slice) = change.new.as_ref().or(change.previous.as_ref())
            && let Some(name) = slice.meta().label(SERVICE_NAME)
        {
            self.update(&Key::new(change.key.namespace(), name)).await;
        }
    }

    pub async fn update(&self, key: &Key) {
        if !self.node.is_isolated() {
            return;
        }
        let mut proxies = self.proxies.lock().await;
        let service = self.node.api.stored(&SERVICES, key.namespace(), key.name());
        let service = service.as_ref().map_or(Value::null(), |service| &service.value);
        if let Err(error) = proxies.entry(key.clone()).or_default().update(&self.node, key, service).await {
            tracing::debug!(service = %key, %error, "cannot make a Service reachable for programs");
        }
        if service.is_null() {
            proxies.remove(key);
        }
    }
}

impl Proxy {
    async fn update(&mut self, node: &Arc<Node>, key: &Key, service: &Value) -> io::Result<()> {
        let addresses = cluster_ips(service);
        let is_served = |port: &u16| is_api_server(key) || node.api.outbound().resolve(key, *port).is_ok();
        let ports = service["spec"]["ports"].items().iter().filter(|port| port["protocol"] == "TCP");
        let ports = ports.filter_map(|port| port["port"].int().try_into().ok()).filter(is_served);
        let wanted: Vec<_> =
            ports.flat_map(|port| addresses.iter().map(move |ip| SocketAddr::new(*ip, port))).collect();

        let unwanted: Vec<_> = self.listeners.extract_if(|address, _| !wanted.contains(address)).collect();
        for (_, mut listener) in unwanted {
            listener.shutdown().await;
        }
        for address in addresses.iter().filter(|address| !self.addresses.contains(address)) {
            node.sandbox.add_address(*address).await?;
        }
        self.addresses = addresses;
        for address in wanted {
            if !self.listeners.contains_key(&address) {
                let listener = node.sandbox.listen(address).await?;
                let serving = serve(node.clone(), key.clone(), address.port(), listener);
                self.listeners.entry(address).or_default().spawn(serving);
            }
        }
        Ok(())
    }
}

/// A connection outlasts the listener, as it outlasts an endpoint's readiness. It ends with the Pod that made it.
async fn serve(node: Arc<Node>, service: Key, port: u16, listener: TcpListener) {
    loop {
        match listener.accept().await {
            Ok((accepted, _)) => drop(tokio::spawn(relay(accepted, connect(node.clone(), service.clone(), port)))),
            // Usually there are no file descriptors left, which takes time to mend.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn connect(node: Arc<Node>, service: Key, port: u16) -> io::Result<TcpStream> {
    if is_api_server(&service) {
        return TcpStream::connect(node.api_address).await;
    }
    let outbound = node.api.outbound();
    let (host, port) = outbound.resolve(&service, port).map_err(|_| io::ErrorKind::ConnectionRefused)?;
    outbound.connect(&host, port).await
}
