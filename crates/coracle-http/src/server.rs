//! One request from end to end: who, whether they may, and where it goes.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use coracle_api::Api;
use coracle_auth::{Access, ClientCertificates, Target};
use coracle_object::time::Timestamp;
use coracle_object::{Status, Str};
use coracle_openapi::Descriptions;
use coracle_release::Gate;
use futures_util::FutureExt;
use http::header::CONNECTION;
use http::request::Parts;
use http::{HeaderValue, Method, Version};
use hyper::body::Incoming;

use crate::accept::Offer;
use crate::audit::{AuditLog, Trail};
use crate::body::Unread;
use crate::call::Call;
use crate::control::{self, Control};
use crate::eager::Unstoppable;
use crate::exchange::Exchange;
use crate::health::HealthCheck;
use crate::identity::Peer;
use crate::intercept::Interceptor;
use crate::limits::{Class, Limits};
use crate::metrics::Metrics;
use crate::path::ResourcePath;
use crate::query::Query;
use crate::response::{self, Response};
use crate::{documents, proxy, verbs};

pub struct Server {
    pub(crate) api: Arc<Api>,
    pub(crate) certificates: Arc<ClientCertificates>,
    /// `host:port`, as discovery tells it to clients.
    pub(crate) address: String,
    pub(crate) descriptions: Option<Descriptions>,
    pub(crate) started: Timestamp,
    pub(crate) limits: Limits,
    pub(crate) metrics: Metrics,
    pub(crate) controls: Vec<(&'static str, Arc<dyn Control>)>,
    pub(crate) interceptors: Vec<Arc<dyn Interceptor>>,
    pub(crate) health_checks: Vec<(&'static str, HealthCheck)>,
    audit_log: Option<Arc<AuditLog>>,
    /// Tells the listener to drain, and has no receiver left once the listener has stopped.
    pub(crate) closing: tokio::sync::watch::Sender<()>,
}

impl Server {
    pub fn new(api: Arc<Api>, certificates: Arc<ClientCertificates>, address: String) -> Server {
        Server {
            started: api.clock().real_now(),
            api,
            certificates,
            address,
            descriptions: None,
            limits: Limits::new(),
            metrics: Metrics::new(),
            controls: Vec::new(),
            interceptors: Vec::new(),
            health_checks: Vec::new(),
            audit_log: None,
            closing: tokio::sync::watch::Sender::new(()),
        }
    }

    /// Gives OpenAPI the prose of the built-in types.
    pub fn described_by(self, descriptions: Option<Descriptions>) -> Server {
        Server { descriptions, ..self }
    }

    pub fn audited_in(self, audit_log: Option<AuditLog>) -> Server {
        Server { audit_log: audit_log.map(Arc::new), ..self }
    }

    pub fn intercepted_by(mut self, interceptor: Option<Arc<dyn Interceptor>>) -> Server {
        self.interceptors.extend(interceptor);
        self
    }

    /// Adds a check to `/healthz`, `/livez` and `/readyz`.
    pub fn with_health_check(mut self, name: &'static str, check: HealthCheck) -> Server {
        self.health_checks.push((name, check));
        self
    }

    /// Adds the routes under `/coracle/v1/NAME`.
    pub fn with_control(mut self, name: &'static str, control: Arc<dyn Control>) -> Server {
        self.controls.push((name, control));
        self
    }

    pub(crate) async fn answer(self: Arc<Self>, peer: Arc<Peer>, request: http::Request<Incoming>) -> Response {
        let may_be_dropped =
            request.method() == Method::GET || control::ends_with_its_client(&self, request.uri().path());
        let answer = Box::pin(async move {
            let (head, body) = request.into_parts();
            let mut body = Unread(Some(body));
            let mut response = self.exchange(&peer, &head, &mut body).await;
            if head.version != Version::HTTP_2 && !body.skip(&head).await {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            response
        });
        let answer = AssertUnwindSafe(answer).catch_unwind();
        // A client that hangs up must not stop a write half way.
        let answered = if may_be_dropped { answer.await } else { Unstoppable(Some(answer)).await };
        let failed = || Status::internal("this request hit a bug in Coracle; the server's log has the details");
        answered.unwrap_or_else(|_| response::refusal(&failed(), Offer::JSON))
    }

    async fn exchange(self: &Arc<Self>, peer: &Peer, head: &Parts, body: &mut Unread) -> Response {
        let query = Query::parse(head.uri.query().unwrap_or_default());
        let path = percent_encoding::percent_decode_str(head.uri.path()).decode_utf8_lossy();
        let resource_path = ResourcePath::parse(&path);
        let method = Str::from_iter(head.method.as_str().chars().map(|letter| letter.to_ascii_lowercase()));
        let verb = resource_path.as_ref().map_or(method.as_str(), |found| found.verb(&head.method, &query));
        let selected = resource_path.as_ref().and_then(|found| found.selected_name(verb, &query));
        let target = resource_path
            .as_ref()
            .map(|found| Target { name: selected.as_deref().unwrap_or(found.target.name), ..found.target });
        let mut exchange = Exchange {
            head,
            source: peer.address,
            received: self.api.clock().real_now(),
            verb,
            target,
            dry_run: query.get("dryRun").is_some(),
            caller: None,
            impersonated: None,
            allowed: None,
            audit: None,
            authorization_reason: String::new(),
            code: 0,
            refusal: None,
        };
        if head.version == Version::HTTP_2 && !(head.method == Method::GET && verb == "get" && target.is_some()) {
            // It leaves the connection's task, whose other requests it would hold up.
            coracle_store::let_others_run().await;
        }
        let outcome = async {
            let call = self.admit_afresh(peer, &mut exchange, &path, &query).await?;
            if let Some(extension) = proxy::extension_for(&call, &path) {
                return Box::pin(proxy::hand_on(&call, &extension, &path, body)).await;
            }
            match &resource_path {
                Some(found) => verbs::serve(&call, found, verb, body).await,
                None if let Some(rest) = path.strip_prefix(control::PREFIX) => control::serve(&call, rest, body).await,
                None => documents::serve(&call, &path).await,
            }
        };
        let mut response =
            outcome.await.unwrap_or_else(|status| response::refusal(&status, Offer::for_refusal(&head.headers)));
        (exchange.code, exchange.refusal) = (response.status().as_u16(), response.extensions_mut().remove());
        self.record(&exchange, &mut response);
        response
    }

    /// Who is asking, whether they may, and whether there is room.
    pub(crate) fn admit<'a>(
        self: &'a Arc<Self>,
        peer: &Peer,
        exchange: &mut Exchange<'a>,
        path: &str,
        query: &'a Query,
    ) -> Result<Call<'a>, Status> {
        let head = exchange.head;
        let caller = exchange.caller.insert(self.authenticate(peer, &head.headers)?).clone();
        if let (Some(log), None) = (&self.audit_log, &exchange.audit) {
            exchange.audit = Trail::begin(log, &self.api, exchange);
        }
        let (verb, target) = (exchange.verb, exchange.target);
        let own =
            Access { user: &caller, verb, path: target.is_none().then_some(path), target: target.unwrap_or_default() };
        exchange.impersonated = self.impersonated(&own, &head.headers)?;
        let user = exchange.impersonated.as_ref().unwrap_or(&caller).clone();
        let access = Access { user: &user, ..own };
        let node = crate::path::selected_node(verb, query);
        let permitted = self.api.authorizer().permit_selecting(&access, node.as_deref());
        if exchange.audit.is_some() {
            exchange.authorization_reason = self.api.authorizer().authorize_selecting(&access, node.as_deref()).reason;
        }
        exchange.allowed = Some(permitted.is_ok());
        permitted?;
        // A WebSocket opens with a GET, which by itself would let whoever can read a Pod run commands in it.
        let opens_a_session =
            matches!(access.target.subresource, "attach" | "exec" | "portforward") && access.target.group.is_empty();
        if opens_a_session
            && verb == "get"
            && self.api.release().has(Gate::AuthorizePodWebsocketUpgradeCreatePermission)
        {
            self.api.authorizer().permit(&Access { verb: "create", ..access })?;
        }
        let class = match verb {
            "watch" => Class::Watch,
            _ if target.is_some_and(|target| coracle_api::is_connecting(target.subresource)) => Class::Stream,
            "get" | "list" => Class::Read,
            _ => Class::Write,
        };
        // Health checks and the other documents are answered at once, and need no seat.
        let seat = target.map(|_| self.limits.seat(class, &user)).transpose()?;
        let audit = exchange.audit.clone();
        let seat = seat.map(|mut seat| {
            seat.audit = audit.clone();
            Arc::new(seat)
        });
        Ok(Call { server: self, head, query, user, source: peer.address, seat, audit, unverified_since: None })
    }

    fn record(&self, exchange: &Exchange, response: &mut Response) {
        self.metrics.record(&self.api, exchange);
        if let Some(Ok(id)) = self.audit_log.as_ref().map(|log| log.record(&self.api, exchange).parse()) {
            response.headers_mut().insert("audit-id", id);
        }
        let user = exchange.caller.as_ref().map(|caller| caller.name.as_str());
        tracing::debug!(verb = exchange.verb, path = exchange.head.uri.path(), user, code = exchange.code, "answered");
    }
}
