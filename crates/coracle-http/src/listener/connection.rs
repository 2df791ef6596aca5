//! One connection: TLS, then HTTP/1.1 or HTTP/2.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch::Receiver;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::farewell::Farewell;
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
    let _ = coracle_outbound::tune_socket(&stream);
    let Ok(Ok(stream)) = timeout(HANDSHAKE_TIME, acceptor.accept(stream)).await else { return };
    let peer = Arc::new(Peer::of(&server, from, stream.get_ref().1.peer_certificates()));
    if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
        let (stream, sending) = outbox::batching(stream);
        // In one task, so that what a poll of the connection has written is sent before another's turn.
        let (serving, sending) = (pin!(speak_http(stream, server, peer, closing, executor)), pin!(sending));
        match select(serving, sending).await {
            Either::Left(((), sending)) => drop(timeout(HANDSHAKE_TIME, sending).await),
            Either::Right((_, serving)) => serving.await,
        }
    } else {
        speak_http(Farewell::unless_gone(stream), server, peer, closing, executor).await;
    }
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    server: Arc<Server>,
    peer: Arc<Peer>,
    mut closing: Receiver<()>,
    executor: Executor,
) {
    let service = service_fn(|request| {
        let (server, peer) = (server.clone(), peer.clone());
        async move { Ok::<_, Infallible>(server.answer(peer, request).await) }
    });
    let builder = builder(executor);
    let mut serving = pin!(builder.serve_connection_with_upgrades(TokioIo::new(stream), service));
    let served = tokio::select! {
        served = &mut serving => served,
        _ = closing.changed() => {
            serving.as_mut().graceful_shutdown();
            serving.await
        }
    };
    if let Err(error) = served {
        tracing::debug!(%error, "connection ended");
    }
}

fn builder(executor: Executor) -> Builder<Eager> {
    let mut builder = Builder::new(Eager(executor));
    builder.http1().timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).title_case_headers(true);
    builder.http1().max_buf_size(BUFFER_BYTES).max_headers(MOST_HEADERS);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(HEADER_TIME);
    builder.http2().max_concurrent_streams(MOST_STREAMS).max_header_list_size(BUFFER_BYTES as u32);
    builder.http2().max_send_buf_size(BUFFER_BYTES).initial_stream_window_size(STREAM_WINDOW);
    // h2 hangs up on 21 requests that are canceled before it has read them, which one canceled Go context can cause.
    builder.http2().max_pending_accept_reset_streams(MOST_STREAMS as usize);
    builder
}
