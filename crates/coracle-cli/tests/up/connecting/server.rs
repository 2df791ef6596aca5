//! An API server with one ConfigMap, which is also its own proxy, and whose list can be made to fail.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use coracle_object::{Value, value};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

const TLS_HANDSHAKE: u8 = 22;

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Dropped,
    CutShort,
    Refused(u16),
}

pub struct Server {
    pub address: SocketAddr,
    /// Self-signed and marked as an authority, as `openssl req -x509` makes it.
    pub certificate: String,
    /// The head of each request, in small letters.
    pub heard: Mutex<Vec<String>>,
    /// Each strikes one list.
    pub mishaps: Mutex<Vec<Mishap>>,
    tls: Arc<ServerConfig>,
}

impl Server {
    pub fn start() -> Arc<Server> {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned(), "cluster.test".to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let key = KeyPair::generate().unwrap();
        let own = params.self_signed(&key).unwrap();
        let tls = ServerConfig::builder_with_provider(coracle_auth::crypto_provider());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = tls.with_single_cert(vec![own.der().clone()], key.serialize_der().try_into().unwrap()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (heard, mishaps)) = (listener.local_addr().unwrap(), Default::default());
        let server = Arc::new(Server { address, certificate: own.pem(), heard, mishaps, tls: tls.into() });
        let serving = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serving = serving.clone();
                thread::spawn(move || serving.serve(stream));
            }
        });
        server
    }

    pub fn has_heard(&self, text: &str) -> bool {
        self.heard.lock().unwrap().iter().any(|head| head.contains(text))
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut first = [0];
        stream.peek(&mut first)?;
        match first[0] {
            TLS_HANDSHAKE => self.answer(StreamOwned::new(ServerConnection::new(self.tls.clone()).unwrap(), stream)),
            b'C' => {
                self.head(&mut stream)?;
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                self.serve(stream)
            }
            _ => self.answer(stream),
        }
    }

    fn head(&self, stream: &mut impl Read) -> io::Result<String> {
        let (mut head, mut byte) = (String::new(), [0]);
        while !head.ends_with("\r\n\r\n") {
            stream.read_exact(&mut byte)?;
            head.push(byte[0].to_ascii_lowercase().into());
        }
        self.heard.lock().unwrap().push(head.clone());
        Ok(head)
    }

    fn answer(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let head = self.head(&mut stream)?;
        let path = head.split([' ', '?']).nth(1).unwrap();
        let mishap = path.ends_with("/configmaps").then(|| self.mishaps.lock().unwrap().pop()).flatten();
        let body = document(path).to_string();
        let (code, sent) = match mishap {
            Some(Mishap::Dropped) => return Ok(()),
            Some(Mishap::CutShort) => (200, &body[..1]),
            Some(Mishap::Refused(code)) => (code, &body[..]),
            None => (200, &body[..]),
        };
        write!(stream, "HTTP/1.1 {code} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{sent}", body.len())?;
        stream.flush()
    }
}

fn document(path: &str) -> Value {
    match path {
        "/api" => value!({ "versions": ["v1"] }),
        "/api/v1" => {
            let kind =
                value!({ "name": "configmaps", "kind": "ConfigMap", "namespaced": true, "verbs": ["list", "watch"] });
            value!({ "resources": [kind] })
        }
        "/api/v1/namespaces/default/configmaps" => {
            value!({ "items": [{ "metadata": { "name": "it", "namespace": "default", "uid": "1" } }] })
        }
        _ => value!({}),
    }
}
