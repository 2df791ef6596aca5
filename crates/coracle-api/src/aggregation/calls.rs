//! The server's and the controllers' own requests to aggregated APIs.

use std::time::Duration;

use coracle_auth::MASTERS;
use coracle_object::{Status, User, Value, json};
use coracle_outbound::{Outgoing, Peer, bare_refusal, outgoing, read_reply};
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST};
use hyper::{Method, Response};

use super::{Aggregator, Extension, escape, vouch_for};

/// These run on real time, as the other end does.
pub(super) const CHECKING_TIME: Duration = Duration::from_secs(5);
const CALLING_TIME: Duration = Duration::from_secs(30);

pub(super) fn aggregator_user() -> User {
    User::new("system:kube-aggregator", &[MASTERS])
}

pub(super) struct Outcall<'a> {
    pub user: &'a User,
    pub method: Method,
    pub target: &'a str,
    /// Null for none.
    pub body: &'a Value,
    pub patience: Duration,
}

impl Outcall<'_> {
    pub fn request(&self, peer: &Peer) -> Result<hyper::Request<Outgoing>, String> {
        let media_type = if self.method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let head = hyper::Request::builder().method(&self.method).uri(self.target).header(HOST, peer.authority());
        let head = head.header(ACCEPT, "application/json");
        let request = match self.body {
            Value::Null => head.body(outgoing("")),
            body => head.header(CONTENT_TYPE, media_type).body(outgoing(json::to_vec(body))),
        };
        let mut request = request.map_err(|error| error.to_string())?;
        vouch_for(self.user, request.headers_mut())?;
        Ok(request)
    }

    pub async fn send_to(self, peer: &std::sync::Arc<Peer>) -> Result<Response<Vec<u8>>, String> {
        let exchange = tokio::time::timeout(self.patience, peer.exchange(self.request(peer)?)).await;
        exchange.unwrap_or_else(|_| Err("context deadline exceeded".into()))
    }
}

impl Extension {
    /// The URL of these path segments under its group and version, with those parameters that are not empty.
    pub fn url(&self, segments: &[impl AsRef<str>], parameters: &[(&str, String)]) -> String {
        let path: String = segments.iter().map(|segment| format!("/{}", escape(segment.as_ref()))).collect();
        let given = parameters.iter().filter(|(_, text)| !text.is_empty());
        let query: Vec<_> = given.map(|(name, text)| format!("{name}={}", escape(text))).collect();
        format!("/apis/{}{path}{}{}", self.api_version(), if query.is_empty() { "" } else { "?" }, query.join("&"))
    }
}

impl Aggregator {
    /// The JSON that an aggregated API answers with. `body` is null for none.
    pub async fn call(
        &self,
        extension: &Extension,
        user: &User,
        method: &str,
        target: &str,
        body: &Value,
    ) -> Result<Value, Status> {
        let method = method.parse().map_err(Status::internal)?;
        self.carry(extension, Outcall { user, method, target, body, patience: CALLING_TIME }).await
    }

    pub(super) async fn carry(&self, extension: &Extension, call: Outcall<'_>) -> Result<Value, Status> {
        if extension.is_available() && self.stands_in_for(extension) {
            return self.answer_for(extension, call.method.as_str(), call.target);
        }
        let peer = self.reach(extension).ok().filter(|_| extension.is_available());
        let reply = call.send_to(&peer.ok_or_else(|| bare_refusal(503, ""))?).await;
        read_reply(
            &reply.map_err(|why| {
                Status::new(503, "ServiceUnavailable", format!("error trying to reach service: {why}"))
            })?,
        )
    }
}
