//! An HTTPS server that remembers what it was sent, and by whom.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use coracle_auth::{Authority, ClientCertificates, ServingCertificate, server_config};
use coracle_object::User;
use coracle_object::time::Timestamp;
use rustls::pki_types::CertificateDer;
use rustls::{ServerConnection, StreamOwned};

pub type Stream = BufReader<StreamOwned<ServerConnection, TcpStream>>;

pub struct Backend {
    pub port: u16,
    /// As PEM.
    pub authority: String,
    heard: Arc<Mutex<Vec<Heard>>>,
}

#[derive(Clone)]
pub struct Heard {
    pub head: String,
    pub body: String,
    chain: Vec<CertificateDer<'static>>,
}

#[allow(clippy::disallowed_methods, reason = "TLS checks certificates against the real time")]
fn now() -> Timestamp {
    Timestamp::now()
}

pub fn read_head(stream: &mut impl BufRead) -> String {
    stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn reply(stream: &mut Stream, code: u16, headers: &str, body: impl ToString) {
    let body = body.to_string();
    send(stream, format!("HTTP/1.1 {code} \r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()));
}

pub fn send(stream: &mut Stream, bytes: impl AsRef<[u8]>) {
    _ = stream.get_mut().write_all(bytes.as_ref());
}

/// Agrees to the upgrade, and then sends back whatever comes.
pub fn echo(stream: &mut Stream) {
    send(stream, "HTTP/1.1 101 \r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\r\n");
    let mut bytes = [0; 1024];
    while let Ok(length @ 1..) = stream.read(&mut bytes) {
        send(stream, &bytes[..length]);
    }
}

impl Heard {
    /// The method and the target.
    pub fn line(&self) -> &str {
        self.head.split(" HTTP/").next().unwrap()
    }

    pub fn header(&self, name: &str) -> Vec<&str> {
        let headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.filter(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value).collect()
    }

    /// The caller, to a server that trusts this authority.
    pub fn caller(&self, authority: &str) -> Option<User> {
        ClientCertificates::trusting(authority).unwrap().user(&self.chain, now()).map(|(user, _)| (*user).clone())
    }
}

impl Backend {
    /// Its certificate is for `127.0.0.1` and `api.default.svc`.
    pub fn start(answer: impl Fn(&Heard, &mut Stream) + Send + Sync + 'static) -> Backend {
        let authority = Authority::generate(now()).unwrap();
        let own = authority.issue_for_server(vec!["127.0.0.1".into(), "api.default.svc".into()], now()).unwrap();
        let clients = Arc::new(ClientCertificates::trusting(authority.certificate()).unwrap());
        let tls = Arc::new(server_config(ServingCertificate::new(&own).unwrap(), clients).unwrap());
        let (listener, heard) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let (port, log, answer) = (listener.local_addr().unwrap().port(), heard.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                socket.set_nodelay(true).unwrap();
                let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket));
                let (log, answer) = (log.clone(), answer.clone());
                std::thread::spawn(move || {
                    while let Some(heard) = hear(&mut stream) {
                        log.lock().unwrap().push(heard.clone());
                        answer(&heard, &mut stream);
                    }
                });
            }
        });
        Backend { port, authority: authority.certificate().into(), heard }
    }

    pub fn last(&self) -> Heard {
        self.heard.lock().unwrap().last().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.heard.lock().unwrap().iter().map(|heard| heard.line().to_owned()).collect()
    }
}

fn hear(stream: &mut Stream) -> Option<Heard> {
    let head = Some(read_head(stream)).filter(|head| !head.is_empty())?;
    let chain = stream.get_ref().conn.peer_certificates().unwrap_or_default().to_vec();
    let heard = Heard { head, body: String::new(), chain };
    let mut body = vec![0; heard.header("content-length").first().map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).ok()?;
    Some(Heard { body: String::from_utf8(body).unwrap(), ..heard })
}
