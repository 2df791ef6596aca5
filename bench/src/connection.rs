//! An HTTP/2 connection over TLS to a job's server.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use coracle_object::Value;
use coracle_object::text::from_base64;
use http::Request;
use http_body_util::{BodyExt as _, Full};
use hyper::body::Incoming;
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::BufReader;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

const READ_BYTES: usize = 128 << 10;

pub type Prepared = Request<Full<Bytes>>;

#[derive(Clone)]
pub struct Connection(SendRequest<Full<Bytes>>);

/// One of a job's requests. Its body is in base64.
pub fn prepare(job: &Value, request: &Value) -> Result<Prepared> {
    let head = Request::builder()
        .method(request["method"].str())
        .uri(format!("https://{}{}", job["address"].str(), request["path"].str()))
        .header("authorization", format!("Bearer {}", job["token"].str()));
    let head = request["headers"].map().iter().fold(head, |head, (name, text)| head.header(name.as_str(), text.str()));
    Ok(head.body(Bytes::from(from_base64(request["body"].str()).unwrap_or_default()).into())?)
}

impl Connection {
    pub async fn open(job: &Value) -> Result<Connection> {
        let authority = job["authority"].str().as_bytes();
        let mut tls = coracle_auth::client_config(Some(authority), None).map_err(|problem| anyhow!(problem))?;
        tls.alpn_protocols = vec![b"h2".to_vec()];
        let stream = TcpStream::connect(job["address"].str()).await?;
        stream.set_nodelay(true)?;
        let host = stream.peer_addr()?.ip().into();
        // rustls alone would make a system call for every 4 KiB.
        let stream = BufReader::with_capacity(READ_BYTES, stream);
        let stream = TlsConnector::from(Arc::new(tls)).connect(host, stream).await?;
        let mut http = Builder::new(TokioExecutor::new());
        // As Go's client has them.
        http.initial_connection_window_size(1 << 30).initial_stream_window_size(4 << 20).max_frame_size(1 << 20);
        let (sender, connection) = http.handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Connection(sender))
    }

    pub async fn open_many(job: &Value, count: usize) -> Result<Vec<Connection>> {
        let mut all = Vec::new();
        for _ in 0..count {
            all.push(Connection::open(job).await?);
        }
        Ok(all)
    }

    /// The body of a reply that has to be a success.
    pub async fn begin(&mut self, request: &Prepared) -> Result<Incoming> {
        let (head, body) = self.0.send_request(request.clone()).await?.into_parts();
        if !head.status.is_success() {
            let refusal = body.collect().await?.to_bytes();
            bail!("{} {}: {} {}", request.method(), request.uri(), head.status, String::from_utf8_lossy(&refusal));
        }
        Ok(body)
    }

    pub async fn send(&mut self, request: &Prepared) -> Result<()> {
        let mut body = self.begin(request).await?;
        while body.frame().await.transpose()?.is_some() {}
        Ok(())
    }
}
