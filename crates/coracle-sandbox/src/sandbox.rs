//! What all of one owner's networks and containers share: the node helper, and a private folder.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::Arc;

use coracle_object::{Value, value};
use parking_lot::{Mutex, RwLock};
use rustix::net::bind;
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use crate::channel::Channel;
use crate::cleaner::Cleaner;
use crate::network::{self, Network};
use crate::{Container, Layout, helper};

/// For the trial at the start. It is never used outside the sandbox.
const TRIAL_ADDRESS: IpAddr = IpAddr::V4(Ipv4Addr::new(198, 18, 0, 2));

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Isolation {
    /// Namespaces where they are to be had.
    #[default]
    Auto,
    Namespaces,
    None,
}

pub struct Sandbox {
    /// Or why processes run plainly.
    node: Result<Arc<Node>, String>,
    helper: Option<PathBuf>,
    cleaner: Arc<Cleaner>,
    is_open: RwLock<bool>,
}

pub(crate) struct Node {
    pub channel: Channel,
    process: Mutex<Child>,
}

pub(crate) fn closed() -> io::Error {
    io::Error::other("the sandbox has been closed")
}

impl Node {
    /// Makes a network and a container too, since a system may allow namespaces and refuse mounts or devices in them.
    async fn start(helper: Option<&Path>, folder: &Path) -> io::Result<Arc<Node>> {
        let helper = helper.ok_or_else(|| io::Error::other("there is no `coracle` binary to make them with"))?;
        let (channel, input) = Channel::new()?;
        let process = helper::command(helper, "node").stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let node = Arc::new(Node { channel, process: Mutex::new(process?) });
        let network = Network::isolated(&node, &[TRIAL_ADDRESS]).await?;
        Container::isolated(&network, &Layout::default(), folder).await?;
        Ok(node)
    }

    fn stop(&self) {
        self.channel.close();
        _ = self.process.lock().wait();
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Sandbox {
    /// `helper` is the `coracle` binary.
    pub async fn start(helper: Option<&Path>, isolation: Isolation) -> io::Result<Sandbox> {
        let cleaner = Arc::new(Cleaner::start()?);
        let node = match isolation {
            Isolation::None => Err("they are switched off".to_owned()),
            _ => Node::start(helper, &cleaner.folder).await.map_err(|error| error.to_string()),
        };
        let sandbox = Sandbox { node, helper: helper.map(Path::to_owned), cleaner, is_open: RwLock::new(true) };
        match sandbox.why_plain() {
            Some(why) if isolation == Isolation::Namespaces => Err(io::Error::other(format!("no namespaces: {why}"))),
            _ => Ok(sandbox),
        }
    }

    /// Why there are no namespaces, if there are none. Then all networks are the host's, and layouts are ignored.
    pub fn why_plain(&self) -> Option<&str> {
        self.node.as_ref().err().map(String::as_str)
    }

    /// The processes that all its others descend from, as the host numbers them.
    pub fn process_ids(&self) -> Vec<u32> {
        match &self.node {
            Ok(node) => vec![node.process.lock().id()],
            Err(_) => self.cleaner.groups(),
        }
    }

    /// Only its owner can enter it.
    pub fn folder(&self) -> &Path {
        &self.cleaner.folder
    }

    /// Writes to the folder, unless it has been removed for good.
    pub fn write<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let is_open = self.is_open.read_recursive();
        if *is_open { work() } else { Err(closed()) }
    }

    /// It has a loopback of its own, and reaches the node and the other networks from these addresses.
    pub async fn network(&self, addresses: &[IpAddr]) -> io::Result<Arc<Network>> {
        let network = match &self.node {
            Ok(node) => Network::isolated(node, addresses).await?,
            Err(_) => Network::HOST,
        };
        Ok(Arc::new(network))
    }

    pub async fn container(&self, network: &Network, layout: &Layout) -> io::Result<Container> {
        match self.node {
            Ok(_) => Container::isolated(network, layout, self.folder()).await,
            Err(_) => Ok(Container::plain(self.cleaner.clone(), self.helper.clone())),
        }
    }

    /// From the node to a network's address. Without namespaces, to that port of the host's loopback.
    pub async fn connect(&self, to: SocketAddr) -> io::Result<TcpStream> {
        match &self.node {
            Ok(node) => network::tcp_socket(node, None, to).await?.connect(to).await,
            Err(_) => Network::HOST.connect(to.port()).await,
        }
    }

    /// Gives the node an address, at which every network reaches it. This and the next two need namespaces.
    pub async fn add_address(&self, address: IpAddr) -> io::Result<()> {
        let request = value!({ "call": "address", "address": address.to_string() });
        self.node()?.channel.call(&request, &[]).await.map(drop)
    }

    pub async fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        network::listen(self.node()?, None, address).await
    }

    pub async fn bind_udp(&self, address: SocketAddr) -> io::Result<UdpSocket> {
        let request: Value = value!({ "call": "socket", "ipv6": address.is_ipv6(), "udp": true });
        let socket = self.node()?.channel.fetch(&request, &[]).await?;
        bind(socket.as_fd(), &address)?;
        UdpSocket::from_std(socket.into())
    }

    fn node(&self) -> io::Result<&Node> {
        self.node.as_deref().map_err(|why| io::Error::other(why.as_str()))
    }

    /// Returns once every process has been killed and the folder is gone.
    pub fn close(&self) {
        *self.is_open.write() = false;
        if let Ok(node) = &self.node {
            node.stop();
        }
        self.cleaner.finish();
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.close();
    }
}
