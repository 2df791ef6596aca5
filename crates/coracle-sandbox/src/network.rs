//! A network namespace, and sockets in it. The helper makes each socket, and the owner uses it as any other.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use coracle_object::{Value, value};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;

use crate::sandbox::Node;

const BACKLOG: u32 = 1024;

/// The node's own address in a family. The first is from the range that is kept for tests of networks.
pub fn gateway(is_ipv6: bool) -> IpAddr {
    if is_ipv6 { Ipv6Addr::new(0xfd00, 0x198, 0x18, 0, 0, 0, 0, 1).into() } else { Ipv4Addr::new(198, 18, 0, 1).into() }
}

/// It lasts as long as this or a container in it.
pub struct Network(pub(crate) Option<(Arc<Node>, OwnedFd)>);

impl Network {
    pub(crate) const HOST: Network = Network(None);

    pub(crate) async fn isolated(node: &Arc<Node>, addresses: &[IpAddr]) -> io::Result<Network> {
        let addresses: Value = addresses.iter().map(IpAddr::to_string).collect();
        let namespace = node.channel.fetch(&value!({ "call": "network", "addresses": addresses }), &[]).await?;
        Ok(Network(Some((node.clone(), namespace))))
    }

    /// To a port of its loopback, in either family.
    pub async fn connect(&self, port: u16) -> io::Result<TcpStream> {
        match self.connect_to((Ipv4Addr::LOCALHOST, port).into()).await {
            Err(first) => self.connect_to((Ipv6Addr::LOCALHOST, port).into()).await.map_err(|_| first),
            connected => connected,
        }
    }

    async fn connect_to(&self, to: SocketAddr) -> io::Result<TcpStream> {
        match &self.0 {
            Some((node, namespace)) => tcp_socket(node, Some(namespace.as_fd()), to).await?.connect(to).await,
            None => TcpStream::connect(to).await,
        }
    }

    /// Makes a loopback address inside lead to the same one of the host, until the result is dropped.
    pub async fn forward_to_host(&self, address: SocketAddr) -> io::Result<JoinSet<()>> {
        let mut forwarding = JoinSet::new();
        if let Some((node, namespace)) = &self.0 {
            let listener = listen(node, Some(namespace.as_fd()), address).await?;
            forwarding.spawn(async move {
                let mut connections = JoinSet::new();
                loop {
                    let Ok((inner, _)) = listener.accept().await else {
                        tokio::time::sleep(Duration::from_millis(100)).await;
                        continue;
                    };
                    while connections.try_join_next().is_some() {}
                    connections.spawn(relay(inner, TcpStream::connect(address)));
                }
            });
        }
        Ok(forwarding)
    }
}

/// Joins an accepted connection to a new one, until both sides have ended.
pub async fn relay(mut accepted: TcpStream, onward: impl Future<Output = io::Result<TcpStream>>) -> io::Result<()> {
    let mut onward = onward.await?;
    accepted.set_nodelay(true)?;
    onward.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut accepted, &mut onward).await.map(drop)
}

/// In the family of `address`, and in the node's own namespace unless another is given.
pub(crate) async fn tcp_socket(
    node: &Node,
    namespace: Option<BorrowedFd<'_>>,
    address: SocketAddr,
) -> io::Result<TcpSocket> {
    let request = value!({ "call": "socket", "ipv6": address.is_ipv6() });
    let socket = node.channel.fetch(&request, namespace.as_slice()).await?;
    Ok(TcpSocket::from_std_stream(socket.into()))
}

pub(crate) async fn listen(
    node: &Node,
    namespace: Option<BorrowedFd<'_>>,
    address: SocketAddr,
) -> io::Result<TcpListener> {
    let socket = tcp_socket(node, namespace, address).await?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
