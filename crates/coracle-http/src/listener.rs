//! Connections: TLS, then HTTP/1.1 or HTTP/2.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::Server;
use crate::identity::Peer;

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Also how long an HTTP/1.1 connection may stay idle.
const HEADER_TIME: Duration = Duration::from_secs(90);
/// An operator holds a watch for each kind on one connection.
const MOST_STREAMS: u32 = 1000;

/// Serves until dropped, which closes every connection.
pub async fn serve(listener: TcpListener, tls: rustls::ServerConfig, server: Arc<Server>) {
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let mut connections = JoinSet::new();
    let _closing = server.closing.subscribe();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(connection(stream, acceptor.clone(), server.clone()))),
                Err(error) => {
                    // Usually there are no file descriptors left, which takes time to mend.
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn connection(stream: TcpStream, acceptor: TlsAcceptor, server: Arc<Server>) {
    let _ = stream.set_nodelay(true);
    let Ok(Ok(stream)) = timeout(HANDSHAKE_TIME, acceptor.accept(stream)).await else { return };
    let peer = Arc::new(Peer::of(&server, stream.get_ref().1.peer_certificates()));
    let service = service_fn(|request| {
        let (server, peer) = (server.clone(), peer.clone());
        async move { Ok::<_, Infallible>(server.answer(peer, request).await) }
    });
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).title_case_headers(true);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(HEADER_TIME);
    builder.http2().max_concurrent_streams(MOST_STREAMS).max_header_list_size(1 << 20);
    if let Err(error) = builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await {
        tracing::debug!(%error, "connection ended");
    }
}
