//! A webhook server that remembers what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use coracle_object::text::to_base64;
use coracle_object::{Value, json, value};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// Takes the path without its slash and the review's `request`. Gives the `response`; or a code to fail with, alone
/// or in a list with a header line.
type Answer = dyn Fn(&str, &Value) -> Value + Send + Sync;

pub struct Server {
    pub port: u16,
    /// As a `caBundle`.
    pub authority: String,
    pub leaf: String,
    heard: Arc<Mutex<Vec<Heard>>>,
}

#[derive(Clone)]
pub struct Heard {
    /// Counted from 0.
    pub connection: usize,
    /// The request line and the headers, in lower case.
    pub head: String,
    pub path: String,
    pub review: Value,
}

impl Server {
    /// Its certificate is for `127.0.0.1` and `hooks.system.svc`.
    pub fn start(answer: impl Fn(&str, &Value) -> Value + Send + Sync + 'static) -> Server {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "authority");
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let (key, names) = (KeyPair::generate().unwrap(), ["127.0.0.1", "hooks.system.svc"].map(String::from));
        let leaf = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
        let tls =
            ServerConfig::builder_with_provider(coracle_auth::crypto_provider()).with_safe_default_protocol_versions();
        let tls = tls.unwrap().with_no_client_auth();
        let tls =
            Arc::new(tls.with_single_cert(vec![leaf.der().clone()], key.serialize_der().try_into().unwrap()).unwrap());

        let (listener, heard) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<_>>::default());
        let (port, log, answer) = (listener.local_addr().unwrap().port(), heard.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for (number, socket) in listener.incoming().flatten().enumerate() {
                let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket));
                let (log, answer) = (log.clone(), answer.clone());
                std::thread::spawn(move || while exchange(&mut stream, number, &log, &*answer).is_some() {});
            }
        });
        Server { port, authority: to_base64(authority.pem()), leaf: to_base64(leaf.pem()), heard }
    }

    /// A `clientConfig`.
    pub fn at(&self, path: &str) -> Value {
        value!({ "url": format!("https://127.0.0.1:{}/{path}", self.port), "caBundle": self.authority.as_str() })
    }

    /// What has come since this was last asked.
    pub fn heard(&self) -> Vec<Heard> {
        std::mem::take(&mut self.heard.lock().unwrap())
    }

    pub fn paths(&self) -> Vec<String> {
        self.heard().into_iter().map(|heard| heard.path).collect()
    }
}

type Stream = BufReader<StreamOwned<ServerConnection, TcpStream>>;

fn exchange(stream: &mut Stream, connection: usize, log: &Mutex<Vec<Heard>>, answer: &Answer) -> Option<()> {
    let lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let path = head.split([' ', '?']).nth(1)?.strip_prefix('/')?.to_owned();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.unwrap_or("0").parse().ok()?];
    stream.read_exact(&mut body).ok()?;
    let review = json::from_slice(&body).unwrap_or_default();
    log.lock().unwrap().push(Heard { connection, head, path: path.clone(), review: review.clone() });

    let mut header = String::new();
    let (code, body) = match answer(&path, &review["request"]) {
        Value::Int(code) => (code, "broken".to_owned()),
        Value::List(parts) => {
            header = format!("{}\r\n", parts[1].str());
            (parts[0].int(), "broken".to_owned())
        }
        mut response => {
            response.set_default("uid", &review["request"]["uid"]);
            (
                200,
                value!({ "apiVersion": &review["apiVersion"], "kind": &review["kind"], "response": response })
                    .to_string(),
            )
        }
    };
    stream
        .get_mut()
        .write_all(format!("HTTP/1.1 {code} \r\n{header}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .ok()
}
