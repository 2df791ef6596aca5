//! Pods on simulated nodes whose containers are local programs. Their addresses are made up too, and lead somewhere
//! only in the programs' own network.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};

use coracle_object::Value;
use parking_lot::RwLock;
use rustc_hash::FxHashSet;
use tokio::io::DuplexStream;
use tokio::net::TcpStream;

use crate::{Address, Outbound, Peer};

pub trait ProgramNetwork: Send + Sync {
    fn runs(&self, image: &str) -> bool;

    fn connect(&self, to: SocketAddr) -> Pin<Box<dyn Future<Output = io::Result<TcpStream>> + Send + '_>>;

    /// A connection that speaks plain HTTP to what serves their logs, exec, attach and port-forward.
    fn connect_to_kubelet(self: Arc<Self>) -> DuplexStream;
}

#[derive(Default)]
pub(crate) struct Programs {
    network: OnceLock<Weak<dyn ProgramNetwork>>,
    /// Each address that has been given out as a program's. It stays one, so that it is never dialled from the host,
    /// even if its Pod goes before the call is made.
    addresses: RwLock<FxHashSet<IpAddr>>,
}

/// How a peer's connections are made.
pub(crate) enum Dialer {
    Host,
    Program(Weak<dyn ProgramNetwork>, IpAddr),
    Kubelet(Weak<dyn ProgramNetwork>),
    /// For an address in a copy of another cluster.
    Forbidden,
}

pub(crate) fn alive(network: &Weak<dyn ProgramNetwork>) -> io::Result<Arc<dyn ProgramNetwork>> {
    network.upgrade().ok_or_else(|| io::ErrorKind::ConnectionRefused.into())
}

impl Dialer {
    pub async fn connect(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        match self {
            Dialer::Program(network, address) => alive(network)?.connect((*address, port).into()).await,
            Dialer::Forbidden => Err(io::Error::other("a copy of a cluster calls no outside address")),
            _ => TcpStream::connect((host, port)).await,
        }
    }
}

impl Outbound {
    pub fn reach_programs_through(&self, network: Weak<dyn ProgramNetwork>) {
        self.programs.network.get_or_init(|| network);
    }

    /// Whether a container of a Pod on a simulated node is really run.
    pub fn is_program(&self, container: &Value) -> bool {
        let network = self.programs.network.get().and_then(Weak::upgrade);
        network.is_some_and(|network| network.runs(container["image"].str()))
    }

    /// Whether a program may listen on this port of a simulated Pod: the container that declares it is one, or none
    /// declares it. If so, the Pod's addresses lead there from now on.
    pub fn route_to_program(&self, pod: &Value, port: u16) -> bool {
        let sidecars = pod["spec"]["initContainers"].items().iter().filter(|init| init["restartPolicy"] == "Always");
        let mut containers = pod["spec"]["containers"].items().iter().chain(sidecars);
        let is_it = |declared: &Value| declared["containerPort"].int() == i64::from(port);
        let is_served = match containers.clone().find(|container| container["ports"].items().iter().any(is_it)) {
            Some(declaring) => self.is_program(declaring),
            None => containers.any(|container| self.is_program(container)),
        };
        if is_served {
            let addresses = pod["status"]["podIPs"].items().iter().map(|address| address["ip"].str().parse::<IpAddr>());
            self.programs.addresses.write().extend(addresses.flatten());
        }
        is_served
    }

    /// It stands in for the kubelet of a simulated node.
    pub fn programs_kubelet(&self, node: &str) -> Option<Arc<Peer>> {
        let dialer = Dialer::Kubelet(self.programs.network.get()?.clone());
        Some(Arc::new(Peer::new(Address { name: node.into(), host: node.into(), port: 10250 }, dialer, None, "")))
    }

    /// To what [`Outbound::resolve`] gave.
    pub async fn connect(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        self.dialer_for(host, port).connect(host, port).await
    }

    pub(crate) fn dialer_for(&self, host: &str, port: u16) -> Dialer {
        let is_routed = || self.routes.read().values().any(|route| route.host == host && route.port == port);
        let usual = if self.original.is_none() || is_routed() { Dialer::Host } else { Dialer::Forbidden };
        let address = host.parse().ok().filter(|address| self.programs.addresses.read().contains(address));
        let found = self.programs.network.get().zip(address);
        found.map_or(usual, |(network, address)| Dialer::Program(network.clone(), address))
    }
}
