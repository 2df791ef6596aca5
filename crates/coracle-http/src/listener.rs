//! Connections: TLS, then HTTP/1.1 or HTTP/2.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::eager::Eager;
use crate::identity::Peer;
use crate::{Server, outbox};

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Also how long an HTTP/1.1 connection may stay idle.
const HEADER_TIME: Duration = Duration::from_secs(90);
/// An operator holds a watch for each kind on one connection.
const MOST_STREAMS: u32 = 1000;
const MOST_CONNECTIONS: usize = 20_000;
/// For a request's headers, and for what waits to be sent to a client that does not read.
const BUFFER_BYTES: usize = 128 << 10;

/// Serves until dropped, which closes every connection.
pub async fn serve(listener: TcpListener, tls: rustls::ServerConfig, server: Arc<Server>) {
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let mut connections = JoinSet::new();
    let _closing = server.closing.subscribe();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok(_) if connections.len() >= MOST_CONNECTIONS => tracing::debug!("too many connections; closing a new one"),
                Ok((stream, from)) => drop(connections.spawn(connection(stream, from.ip(), acceptor.clone(), server.clone()))),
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

async fn connection(stream: TcpStream, from: IpAddr, acceptor: TlsAcceptor, server: Arc<Server>) {
    let _ = stream.set_nodelay(true);
    let Ok(Ok(stream)) = timeout(HANDSHAKE_TIME, acceptor.accept(stream)).await else { return };
    let peer = Arc::new(Peer::of(&server, from, stream.get_ref().1.peer_certificates()));
    let service = service_fn(|request| {
        let (server, peer) = (server.clone(), peer.clone());
        async move { Ok::<_, Infallible>(server.answer(peer, request).await) }
    });
    let mut builder = Builder::new(Eager);
    builder.http1().timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).title_case_headers(true);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(HEADER_TIME);
    builder.http2().max_concurrent_streams(MOST_STREAMS).max_header_list_size(BUFFER_BYTES as u32);
    builder.http2().max_send_buf_size(BUFFER_BYTES);
    builder.http1().max_buf_size(BUFFER_BYTES);
    let served = if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
        let ((stream, sending), mut sender) = (outbox::batching(stream), JoinSet::new());
        sender.spawn(sending);
        let served = builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await;
        let _ = timeout(HANDSHAKE_TIME, sender.join_next()).await;
        served
    } else {
        builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await
    };
    if let Err(error) = served {
        tracing::debug!(%error, "connection ended");
    }
}
