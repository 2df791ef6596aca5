//! One request from end to end: who, whether they may, and where it goes.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use coracle_api::Api;
use coracle_api::openapi::Descriptions;
use coracle_auth::{Access, ClientCertificates, Target};
use coracle_object::{Status, User};
use futures_util::FutureExt;
use http::request::Parts;
use http::{HeaderName, Method};
use hyper::body::Incoming;

use crate::accept::Offer;
use crate::identity::Peer;
use crate::path::ResourcePath;
use crate::query::Query;
use crate::response::{self, Response};
use crate::{documents, verbs};

pub struct Server {
    pub(crate) api: Arc<Api>,
    pub(crate) certificates: Arc<ClientCertificates>,
    /// `host:port`, as discovery tells it to clients.
    pub(crate) address: String,
    pub(crate) descriptions: Option<Descriptions>,
    /// Has no receiver left once the listener has stopped.
    pub(crate) closing: tokio::sync::watch::Sender<()>,
}

/// An authenticated request.
pub(crate) struct Call<'a> {
    pub server: &'a Arc<Server>,
    pub head: &'a Parts,
    pub query: &'a Query<'a>,
    pub user: Arc<User>,
}

impl Call<'_> {
    pub fn header(&self, name: HeaderName) -> &str {
        self.head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn authorize(&self, verb: &str, path: Option<&str>, target: Target) -> Result<(), Status> {
        self.server.api.permit(&Access { user: &self.user, verb, path, target })
    }
}

impl Server {
    pub fn new(api: Arc<Api>, certificates: Arc<ClientCertificates>, address: String) -> Server {
        Server { api, certificates, address, descriptions: None, closing: tokio::sync::watch::Sender::new(()) }
    }

    /// Gives OpenAPI the prose of the built-in types.
    pub fn described_by(self, descriptions: Option<Descriptions>) -> Server {
        Server { descriptions, ..self }
    }

    pub(crate) async fn answer(self: Arc<Self>, peer: Arc<Peer>, request: http::Request<Incoming>) -> Response {
        let is_read = request.method() == Method::GET;
        let answer = Box::pin(async move {
            let (head, body) = request.into_parts();
            let outcome = self.route(&peer, &head, body).await;
            outcome.unwrap_or_else(|status| response::refusal(&status, Offer::for_refusal(&head.headers)))
        });
        // A write runs as a task of its own, so that a client that hangs up cannot stop it half way.
        let answered = match is_read {
            true => AssertUnwindSafe(answer).catch_unwind().await.ok(),
            false => tokio::spawn(answer).await.ok(),
        };
        let failed = || Status::internal("this request hit a bug in Coracle; the server's log has the details");
        answered.unwrap_or_else(|| response::refusal(&failed(), Offer::JSON))
    }

    async fn route(self: &Arc<Self>, peer: &Peer, head: &Parts, body: Incoming) -> Result<Response, Status> {
        let query = Query::parse(head.uri.query().unwrap_or_default());
        let call = Call { server: self, head, query: &query, user: self.identify(peer, &head.headers)? };
        let path = percent_encoding::percent_decode_str(head.uri.path()).decode_utf8_lossy();
        let Some(resource_path) = ResourcePath::parse(&path) else {
            call.authorize(&head.method.as_str().to_ascii_lowercase(), Some(&path), Target::default())?;
            return documents::serve(&call, &path);
        };
        let verb = resource_path.verb(&head.method, &query);
        let selected = resource_path.selected_name(verb, &query);
        let name = selected.as_deref().unwrap_or(resource_path.target.name);
        call.authorize(verb, None, Target { name, ..resource_path.target })?;
        verbs::serve(&call, &resource_path, verb, body).await
    }
}
