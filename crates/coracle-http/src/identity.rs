//! Who is calling.

use std::sync::Arc;

use coracle_auth::anonymous;
use coracle_object::time::Timestamp;
use coracle_object::{Status, User};
use http::HeaderMap;
use http::header::AUTHORIZATION;
use rustls::pki_types::CertificateDer;

use crate::Server;

/// What a connection's handshake showed.
pub(crate) enum Peer {
    Unnamed,
    Untrusted,
    Certified { user: Arc<User>, until: Timestamp },
}

impl Peer {
    pub fn of(server: &Server, chain: Option<&[CertificateDer]>) -> Peer {
        match chain.map(|chain| server.certificates.user(chain, server.api.now())) {
            None => Peer::Unnamed,
            Some(None) => Peer::Untrusted,
            Some(Some((user, until))) => Peer::Certified { user: Arc::new(user), until },
        }
    }
}

impl Server {
    /// Credentials that fail are refused, and never taken for none.
    pub(crate) fn authenticate(&self, peer: &Peer, headers: &HeaderMap) -> Result<Arc<User>, Status> {
        match (peer, headers.get(AUTHORIZATION)) {
            (Peer::Certified { user, until }, _) if self.api.now() <= *until => Ok(user.clone()),
            (Peer::Unnamed, None) => Ok(Arc::new(anonymous())),
            _ => Err(Status::new(401, "Unauthorized", "Unauthorized")),
        }
    }
}
