//! One connection: TLS, then HTTP/1.1 or HTTP/2.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::watch::Receiver;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::eager::Eager;
use crate::executor::Executor;
use crate::identity::Peer;
use crate::{Server, outbox};

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Also how long an HTTP/1.1 connection may stay idle.
const HEADER_TIME: Duration = Duration::from_secs(90);
/// An operator holds a watch for each kind on one connection.
const MOST_STREAMS: u32 = 1000;
/// For a request's headers, and for what waits to be sent to a client that does not read.
const BUFFER_BYTES: usize = 128 << 10;
/// hyper's own is 100, and impersonation takes one for each group.
const MOST_HEADERS: usize = 1000;
/// hyper's own is the whole connection's 1 MiB, so that one body which is not being read would stall all the others.
const STREAM_WINDOW: u32 = 256 << 10;

pub(super) async fn serve(
    stream: TcpStream,
    from: IpAddr,
    acceptor: TlsAcceptor,
    server: Arc<Server>,
    closing: Receiver<()>,
    executor: Executor,
) {
    let Ok(Ok(stream)) = timeout(HANDSHAKE_TIME, acceptor.accept(stream)).await else { return };
    let peer = Arc::new(Peer::of(&server, from, stream.get_ref().1.peer_certificates()));
    let service = service_fn(|request| {
        let (server, peer) = (server.clone(), peer.clone());
        async move { Ok::<_, Infallible>(server.answer(peer, request).await) }
    });
    if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
        let (stream, sending) = outbox::batching(stream);
        let connection = http2_settings(executor).serve_connection(TokioIo::new(stream), service);
        let serving = until_closed(connection, http2::Connection::graceful_shutdown, closing);
        // In one task, so that what a poll of the connection has written is sent before another's turn.
        match select(Box::pin(serving), pin!(sending)).await {
            Either::Left(((), sending)) => drop(timeout(HANDSHAKE_TIME, sending).await),
            Either::Right((_, serving)) => serving.await,
        }
    } else {
        let connection = http1_settings().serve_connection(TokioIo::new(stream), service).with_upgrades();
        until_closed(connection, http1::UpgradeableConnection::graceful_shutdown, closing).await;
    }
}

/// Once the server is closing, the requests that are under way are the connection's last.
async fn until_closed<C: Future<Output = hyper::Result<()>>>(
    connection: C,
    shut_down: impl FnOnce(Pin<&mut C>),
    mut closing: Receiver<()>,
) {
    let mut connection = pin!(connection);
    let served = tokio::select! {
        served = &mut connection => served,
        _ = closing.changed() => {
            shut_down(connection.as_mut());
            connection.await
        }
    };
    if let Err(error) = served {
        tracing::debug!(%error, "connection ended");
    }
}

fn http1_settings() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).title_case_headers(true);
    builder.max_buf_size(BUFFER_BYTES).max_headers(MOST_HEADERS);
    builder
}

fn http2_settings(executor: Executor) -> http2::Builder<Eager> {
    let mut builder = http2::Builder::new(Eager(executor));
    builder.timer(TokioTimer::new()).keep_alive_interval(HEADER_TIME);
    builder.max_concurrent_streams(MOST_STREAMS).max_header_list_size(BUFFER_BYTES as u32);
    builder.max_send_buf_size(BUFFER_BYTES).initial_stream_window_size(STREAM_WINDOW);
    // h2 hangs up on 21 requests that are canceled before it has read them, which one canceled Go context can cause.
    builder.max_pending_accept_reset_streams(MOST_STREAMS as usize);
    builder
}
