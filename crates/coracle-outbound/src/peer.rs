//! One server, and the connections that are kept to it.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_object::Str;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

use crate::programs::{Dialer, alive};

const MOST_IDLE: usize = 25;
/// Room for the conversion of a long list.
const LARGEST_REPLY: usize = 256 << 20;
const CONNECTING_TIME: Duration = Duration::from_secs(30);

/// The body of a request to another server.
pub type Outgoing = UnsyncBoxBody<Bytes, hyper::Error>;
type Connection = SendRequest<Outgoing>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    /// What the certificate must be for.
    pub name: Str,
    pub host: Str,
    pub port: u16,
}

/// Each call has a connection to itself, so one that hangs delays no other.
pub struct Peer {
    address: Address,
    dialer: Dialer,
    tls: Option<TlsConnector>,
    /// What to do about a certificate that is not accepted.
    advice: &'static str,
    idle: Mutex<Vec<Connection>>,
}

pub fn outgoing(bytes: impl Into<Bytes>) -> Outgoing {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

impl Peer {
    pub(super) fn new(address: Address, dialer: Dialer, tls: Option<TlsConnector>, advice: &'static str) -> Peer {
        Peer { address, dialer, tls, advice, idle: Mutex::default() }
    }

    /// `host:port`.
    pub fn authority(&self) -> String {
        let Address { host, port, .. } = &self.address;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// The reply, as soon as its head has come. It may be a switch of protocols.
    pub async fn send(self: &Arc<Self>, mut request: Request<Outgoing>) -> Result<Response<Incoming>, String> {
        loop {
            let kept = self.idle.lock().pop();
            let (reused, mut connection) = match kept {
                Some(connection) => (true, connection),
                None => (false, self.connect_in_time().await?),
            };
            if connection.ready().await.is_err() && reused {
                continue;
            }
            match connection.try_send_request(request).await {
                Ok(response) => {
                    tokio::spawn(self.clone().keep(connection));
                    return Ok(response);
                }
                // Only a request that was never written is tried again: it may have side effects.
                Err(mut failure) => {
                    request = failure.take_message().filter(|_| reused).ok_or_else(|| explain(failure.into_error()))?
                }
            }
        }
    }

    /// The whole reply, which is expected to be JSON.
    pub async fn exchange(self: &Arc<Self>, request: Request<Outgoing>) -> Result<Response<Vec<u8>>, String> {
        let ((head, mut body), mut bytes) = (self.send(request).await?.into_parts(), Vec::new());
        while let Some(frame) = body.frame().await {
            match frame {
                Ok(frame) => bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data)),
                // Many servers end a reply by closing without a word. JSON shows by itself whether it is whole.
                Err(_) if !bytes.is_empty() => break,
                Err(error) => return Err(explain(error)),
            }
            if bytes.len() > LARGEST_REPLY {
                return Err(format!("the reply is larger than {} MiB", LARGEST_REPLY >> 20));
            }
        }
        Ok(Response::from_parts(head, bytes))
    }

    /// A connection is ready again once its reply has been read to the end.
    async fn keep(self: Arc<Self>, mut connection: Connection) {
        if connection.ready().await.is_ok() {
            let mut idle = self.idle.lock();
            if idle.len() < MOST_IDLE {
                idle.push(connection);
            }
        }
    }

    async fn connect_in_time(&self) -> Result<Connection, String> {
        let connected = tokio::time::timeout(CONNECTING_TIME, self.connect()).await;
        connected.unwrap_or_else(|_| Err(format!("dial tcp {}: i/o timeout", self.authority())))
    }

    async fn connect(&self) -> Result<Connection, String> {
        let Address { name, host, port } = &self.address;
        if let Dialer::Kubelet(network) = &self.dialer {
            return speak_http(alive(network).map_err(|error| error.to_string())?.connect_to_kubelet()).await;
        }
        let socket = self.dialer.connect(host, *port).await.map_err(|error| match error.kind() {
            ErrorKind::ConnectionRefused => format!("dial tcp {}: connect: connection refused", self.authority()),
            _ => format!("dial tcp {}: {error}", self.authority()),
        })?;
        super::tune_socket(&socket).map_err(|error| error.to_string())?;
        let Some(tls) = &self.tls else { return speak_http(socket).await };
        let server = name.to_string().try_into().map_err(|_| format!("{name} is no valid host name"))?;
        let stream = tls.connect(server, socket).await.map_err(|error| {
            let failure = coracle_auth::handshake_failure(&error, name);
            if failure.contains("x509") { failure + self.advice } else { failure }
        })?;
        speak_http(stream).await
    }
}

async fn speak_http(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Connection, String> {
    let shaking = Builder::new().title_case_headers(true).handshake(TokioIo::new(stream));
    let (connection, driver) = shaking.await.map_err(explain)?;
    tokio::spawn(driver.with_upgrades());
    Ok(connection)
}

fn explain(error: hyper::Error) -> String {
    let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
    match cause {
        Some(cause) if cause.kind() != ErrorKind::UnexpectedEof => cause.to_string(),
        None if error.is_parse() => format!("malformed HTTP response: {error}"),
        _ => "EOF".into(),
    }
}
