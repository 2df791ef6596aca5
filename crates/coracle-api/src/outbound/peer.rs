//! One HTTPS server, and the connections that are kept to it.

use std::io::ErrorKind;

use bytes::Bytes;
use coracle_object::Str;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST, USER_AGENT};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

const MOST_IDLE: usize = 25;
/// Room for the conversion of a long list.
const LARGEST_REPLY: usize = 256 << 20;

type Connection = SendRequest<Full<Bytes>>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Address {
    /// What the certificate must be for.
    pub name: Str,
    pub host: Str,
    pub port: u16,
}

/// Each call has a connection to itself, so one that hangs delays no other.
pub(super) struct Peer {
    address: Address,
    tls: TlsConnector,
    idle: Mutex<Vec<Connection>>,
}

impl Peer {
    pub fn new(address: Address, tls: TlsConnector) -> Peer {
        Peer { address, tls, idle: Mutex::default() }
    }

    pub async fn post(&self, authority: &str, target: &str, json: Vec<u8>) -> Result<Response<Vec<u8>>, String> {
        let request = Request::post(target)
            .header(HOST, authority)
            .header(USER_AGENT, "kube-apiserver-admission")
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, */*");
        let mut request = request.body(Full::from(json)).map_err(|error| error.to_string())?;
        loop {
            let kept = self.idle.lock().pop();
            let (reused, mut connection) = match kept {
                Some(connection) => (true, connection),
                None => (false, self.connect().await?),
            };
            if connection.ready().await.is_err() && reused {
                continue;
            }
            match connection.try_send_request(request).await {
                Ok(response) => return self.receive(response, connection).await,
                // Only a request that was never written is tried again: a webhook may have side effects.
                Err(mut failure) => {
                    request = failure.take_message().filter(|_| reused).ok_or_else(|| explain(failure.into_error()))?
                }
            }
        }
    }

    async fn receive(&self, response: Response<Incoming>, connection: Connection) -> Result<Response<Vec<u8>>, String> {
        let ((head, mut body), mut bytes) = (response.into_parts(), Vec::new());
        while let Some(frame) = body.frame().await {
            match frame {
                Ok(frame) => bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data)),
                // Many servers end a reply by closing without a word. JSON shows by itself whether it is whole.
                Err(_) if !bytes.is_empty() => return Ok(Response::from_parts(head, bytes)),
                Err(error) => return Err(explain(error)),
            }
            if bytes.len() > LARGEST_REPLY {
                return Err(format!("the reply is larger than {} MiB", LARGEST_REPLY >> 20));
            }
        }
        let mut idle = self.idle.lock();
        if idle.len() < MOST_IDLE {
            idle.push(connection);
        }
        Ok(Response::from_parts(head, bytes))
    }

    async fn connect(&self) -> Result<Connection, String> {
        let Address { name, host, port } = &self.address;
        let server = name.to_string().try_into().map_err(|_| format!("{name} is no valid host name"))?;
        let socket = TcpStream::connect((host.as_str(), *port)).await.map_err(|error| match error.kind() {
            ErrorKind::ConnectionRefused => format!("dial tcp {host}:{port}: connect: connection refused"),
            _ => format!("dial tcp {host}:{port}: {error}"),
        })?;
        socket.set_nodelay(true).map_err(|error| error.to_string())?;
        let stream =
            self.tls.connect(server, socket).await.map_err(|error| coracle_auth::handshake_failure(&error, name))?;
        let (connection, driver) = handshake(TokioIo::new(stream)).await.map_err(explain)?;
        tokio::spawn(driver);
        Ok(connection)
    }
}

fn explain(error: hyper::Error) -> String {
    let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
    match cause {
        Some(cause) if cause.kind() != ErrorKind::UnexpectedEof => cause.to_string(),
        None if error.is_parse() => format!("malformed HTTP response: {error}"),
        _ => "EOF".into(),
    }
}
