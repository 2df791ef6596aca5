//! What the libraries and the disk cost by themselves.

use std::convert::Infallible;
use std::fs::File;
use std::io::{Seek as _, Write as _};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use bytes::Bytes;
use coracle_auth::{Authority, ClientCertificates, ServingCertificate, server_config};
use coracle_object::Value;
use coracle_object::time::Timestamp;
use http::Response;
use http_body_util::Full;
use hyper::server::conn::http2::Builder;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

/// A load job, against hyper and rustls answering with the same `bytes` bytes each time.
pub fn reply(job: &Value, generator: &Runtime) -> Result<Value> {
    #[allow(clippy::disallowed_methods, reason = "TLS checks certificates by the real time")]
    let now = Timestamp::now();
    let (server, authority) = (Runtime::new()?, Authority::generate(now)?);
    let own = ServingCertificate::new(&authority.issue_for_server(vec![Ipv4Addr::LOCALHOST.to_string()], now)?)?;
    let tls = server_config(own, Arc::new(ClientCertificates::trusting(authority.certificate())?))?;
    let listener = server.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
    let mut job = job.clone();
    job.set("address", listener.local_addr()?.to_string());
    job.set("authority", authority.certificate());
    server.spawn(serve(listener, Arc::new(tls).into(), vec![b' '; job["bytes"].int() as usize].into()));
    generator.block_on(crate::load::run(&job))
}

async fn serve(listener: TcpListener, tls: TlsAcceptor, body: Bytes) -> Result<()> {
    loop {
        let ((stream, _), body) = (listener.accept().await?, body.clone());
        stream.set_nodelay(true)?;
        let answer =
            service_fn(move |_| std::future::ready(Ok::<_, Infallible>(Response::new(Full::new(body.clone())))));
        let stream = TokioIo::new(tls.accept(stream).await?);
        tokio::spawn(Builder::new(TokioExecutor::new()).serve_connection(stream, answer));
    }
}

/// Overwrites `bytes` bytes of a `file` and syncs them, `count` times.
pub fn fsync(job: &Value) -> Result<Value> {
    let (count, bytes) = (job["count"].int() as usize, vec![1; job["bytes"].int() as usize]);
    let mut file = File::create(job["file"].str())?;
    file.write_all(&bytes.repeat(count))?;
    file.sync_all()?;
    file.rewind()?;
    let (began, mut times) = (Instant::now(), Vec::new());
    for _ in 0..count {
        let written = Instant::now();
        file.write_all(&bytes)?;
        file.sync_data()?;
        times.push(written.elapsed());
    }
    Ok(crate::timing(began.elapsed(), count, times))
}
