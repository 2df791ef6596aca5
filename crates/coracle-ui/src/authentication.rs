//! Who may see the page: the one browser that used the link.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};

use http::header::{COOKIE, HOST};
use http::request::Parts;
use ring::digest::{SHA256, digest};
use ring::rand::{SystemRandom, generate};

pub(crate) struct Authenticator {
    address: SocketAddr,
    token: String,
    is_spent: AtomicBool,
    session: String,
    /// A browser sends a cookie to every port of a host. So this one is for a path that other servers cannot guess.
    pub home: String,
}

fn secret() -> io::Result<String> {
    let bytes = generate(&SystemRandom::new()).map_err(|_| io::Error::other("the system gave no random bytes"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes.expose())))
}

/// Comparing digests takes a time that says nothing of the secret.
fn is_same(given: &str, secret: &str) -> bool {
    digest(&SHA256, given.as_bytes()).as_ref() == digest(&SHA256, secret.as_bytes()).as_ref()
}

impl Authenticator {
    pub fn new(address: SocketAddr) -> io::Result<Authenticator> {
        let home = format!("/{}/", &secret()?[..16]);
        Ok(Authenticator { address, token: secret()?, is_spent: AtomicBool::new(false), session: secret()?, home })
    }

    pub fn link(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token)
    }

    /// A site whose name has been pointed at loopback is not this page. Any port will do, for a tunnel's sake.
    pub fn is_addressed(&self, head: &Parts) -> bool {
        let host = head.headers.get(HOST).and_then(|host| host.to_str().ok()?.parse::<http::uri::Authority>().ok());
        host.is_some_and(|host| ["127.0.0.1", "localhost", "[::1]"].contains(&host.host()))
    }

    /// The cookie to set, the first time that the token is shown.
    pub fn open(&self, token: &str) -> Option<String> {
        let is_first = is_same(token, &self.token) && !self.is_spent.swap(true, Ordering::Relaxed);
        is_first.then(|| format!("coracle={}; Path={}; HttpOnly; SameSite=Lax", self.session, self.home))
    }

    pub fn knows(&self, head: &Parts) -> bool {
        let cookies =
            head.headers.get_all(COOKIE).into_iter().flat_map(|all| all.to_str().unwrap_or_default().split(';'));
        cookies.filter_map(|cookie| cookie.trim().strip_prefix("coracle=")).any(|given| is_same(given, &self.session))
    }
}
