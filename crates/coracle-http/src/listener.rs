//! Accepting connections, and ending them.

mod connection;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt as _;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::Server;
use crate::executor::Executor;
use crate::limits::Class;

const MOST_CONNECTIONS: usize = 20_000;
/// Tokio's own is 128, too few for the clients that all come back after a restart. The system may lower it.
const BACKLOG: u32 = 4096;
const DRAIN_TIME: Duration = Duration::from_secs(5);
/// Enough to send an answer that is ready.
const SENDING_TIME: Duration = Duration::from_millis(50);

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    // Each connection inherits these settings.
    coracle_outbound::tune_socket(&socket)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until the server is drained, or until dropped. Either closes every connection.
pub fn serve(listener: TcpListener, tls: rustls::ServerConfig, server: Arc<Server>) -> BoxFuture<'static, ()> {
    Box::pin(accept(listener, tls, server))
}

async fn accept(listener: TcpListener, tls: rustls::ServerConfig, server: Arc<Server>) {
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let mut closing = server.closing.subscribe();
    let (executor, mut connections) = (Executor::new(), FuturesUnordered::new());
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok(_) if connections.len() >= MOST_CONNECTIONS => tracing::debug!("too many connections; closing a new one"),
                Ok((stream, from)) => {
                    let (acceptor, server, closing) = (acceptor.clone(), server.clone(), closing.clone());
                    let serving = connection::serve(stream, from.ip(), acceptor, server, closing, executor.clone());
                    connections.push(executor.spawn(serving));
                }
                // That client has given up already.
                Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
                Err(error) => {
                    // Usually there are no file descriptors left, which takes time to mend.
                    tracing::warn!(%error, "cannot accept a connection; if files are short, raise `ulimit -n`");
                    sleep(Duration::from_millis(100)).await;
                }
            },
            Some(()) = connections.next() => {}
            _ = closing.changed() => break,
        }
    }
    drop(listener);
    tokio::select! {
        () = async { while connections.next().await.is_some() {} } => {}
        _ = timeout(DRAIN_TIME, server.all_answered()) => {}
    }
}

impl Server {
    /// Takes no more requests, and waits for the reads and writes that are under way. Watches and streams are cut off.
    pub async fn drain(&self) {
        self.closing.send_replace(());
        self.closing.closed().await;
    }

    async fn all_answered(&self) {
        let is_busy = || self.limits.taken(Class::Read) + self.limits.taken(Class::Write) > 0;
        loop {
            let was_busy = is_busy();
            sleep(SENDING_TIME).await;
            if !was_busy && !is_busy() {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpStream;

    use super::*;

    #[tokio::test]
    async fn a_connection_probes_a_silent_peer_and_delays_nothing() {
        let listener = listen(([127, 0, 0, 1], 0).into()).unwrap();
        let _client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let accepted = TcpSocket::from_std_stream(listener.accept().await.unwrap().0.into_std().unwrap());
        assert!(accepted.keepalive().unwrap() && accepted.nodelay().unwrap());
    }
}
