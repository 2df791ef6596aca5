//! Who is calling.

use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use coracle_api::Impersonation;
use coracle_auth::anonymous;
use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, User, Value};
use http::HeaderMap;
use http::header::{AUTHORIZATION, SEC_WEBSOCKET_PROTOCOL};
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;

use crate::Server;
use crate::watch::websocket::TOKEN_PROTOCOL;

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
    /// The user that the request acts as.
    pub(crate) fn identify(&self, peer: &Peer, headers: &HeaderMap) -> Result<Arc<User>, Status> {
        let caller =
            self.authenticate(peer, headers).ok_or_else(|| Status::new(401, "Unauthorized", "Unauthorized"))?;
        match impersonation(headers)? {
            Some(wanted) => self.api.impersonate(&caller, wanted).map(Arc::new),
            None => Ok(caller),
        }
    }

    /// Credentials that fail are refused, and never taken for none.
    fn authenticate(&self, peer: &Peer, headers: &HeaderMap) -> Option<Arc<User>> {
        match (peer, bearer_token(headers)) {
            (Peer::Certified { user, until }, _) if self.api.now() <= *until => Some(user.clone()),
            (_, Some(token)) => self.api.authenticate(&token),
            (Peer::Unnamed, None) => Some(Arc::new(anonymous())),
            (_, None) => None,
        }
    }
}

fn values<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = Cow<'a, str>> {
    headers.get_all(name).into_iter().map(|value| String::from_utf8_lossy(value.as_bytes()))
}

fn bearer_token(headers: &HeaderMap) -> Option<Cow<'_, str>> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if let Some((scheme, token)) = text(AUTHORIZATION).trim().split_once(' ')
        && scheme.eq_ignore_ascii_case("bearer")
    {
        return Some(token.into());
    }
    let encoded =
        text(SEC_WEBSOCKET_PROTOCOL).split(',').find_map(|protocol| protocol.trim().strip_prefix(TOKEN_PROTOCOL))?;
    Some(String::from_utf8_lossy(&URL_SAFE_NO_PAD.decode(encoded).unwrap_or_default()).into_owned().into())
}

fn impersonation(headers: &HeaderMap) -> Result<Option<Impersonation>, Status> {
    if !headers.keys().any(|name| name.as_str().starts_with("impersonate-")) {
        return Ok(None);
    }
    let extra = headers.keys().filter_map(|name| {
        let key = percent_decode_str(name.as_str().strip_prefix("impersonate-extra-")?).decode_utf8_lossy();
        Some((key, values(headers, name.as_str()).map(Str::from).collect::<Value>()))
    });
    let wanted = User {
        name: values(headers, "impersonate-user").next().unwrap_or_default().into(),
        uid: values(headers, "impersonate-uid").next().unwrap_or_default().into(),
        groups: values(headers, "impersonate-group").map(Str::from).collect(),
        extra: extra.collect(),
    };
    match wanted.name.is_empty() {
        true if wanted == User::default() => Ok(None),
        true => Err(Status::internal("requested a group, UID or extra without impersonating a user")),
        false => Ok(Some(Impersonation(wanted))),
    }
}
