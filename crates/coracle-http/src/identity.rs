//! Who is calling.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use coracle_api::Impersonation;
use coracle_auth::{Access, anonymous};
use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, User, Value};
use http::HeaderMap;
use http::header::{AUTHORIZATION, SEC_WEBSOCKET_PROTOCOL};
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;

use crate::Server;
use crate::watch::websocket::TOKEN_PROTOCOL;

/// The other end of a connection.
pub(crate) struct Peer {
    pub address: IpAddr,
    certificate: Certificate,
}

enum Certificate {
    None,
    Untrusted,
    Trusted { user: Arc<User>, until: Timestamp },
}

impl Peer {
    pub fn of(server: &Server, address: IpAddr, chain: Option<&[CertificateDer]>) -> Peer {
        let certificate = match chain.map(|chain| server.certificates.user(chain, server.api.clock().real_now())) {
            None => Certificate::None,
            Some(None) => Certificate::Untrusted,
            Some(Some((user, until))) => Certificate::Trusted { user, until },
        };
        Peer { address, certificate }
    }
}

impl Server {
    /// Credentials that fail are refused, and never taken for none.
    pub(crate) fn authenticate(&self, peer: &Peer, headers: &HeaderMap) -> Result<Arc<User>, Status> {
        let user = match (&peer.certificate, bearer_token(headers)) {
            (Certificate::Trusted { user, until }, _) if self.api.clock().real_now() <= *until => Some(user.clone()),
            (_, Some(token)) => self.api.authenticator().authenticate(&token),
            (Certificate::None, None) => self.api.settings().anonymous.then(|| Arc::new(anonymous())),
            (_, None) => None,
        };
        user.ok_or_else(|| Status::new(401, "Unauthorized", "Unauthorized"))
    }

    /// The user that the caller asks to act as, if any.
    pub(crate) fn impersonated(&self, doing: &Access, headers: &HeaderMap) -> Result<Option<Arc<User>>, Status> {
        impersonation(headers)?.map(|wanted| self.api.authorizer().impersonate(doing, wanted).map(Arc::new)).transpose()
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
