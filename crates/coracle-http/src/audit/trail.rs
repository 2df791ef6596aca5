//! One request's audit events, stage by stage, as a policy asks for them.

use std::net::IpAddr;
use std::sync::Arc;

use coracle_api::{Api, AuditAnnotations, Body, Request};
use coracle_object::time::format_micro;
use coracle_object::{Str, User, Value, value};
use parking_lot::Mutex;

use super::policy::{Level, Rule};
use super::{AuditLog, first_event, present};
use crate::exchange::Exchange;

/// Whatever keeps the request running holds this, so it writes the last stage as it is dropped.
pub(crate) struct Trail {
    log: Arc<AuditLog>,
    api: Arc<Api>,
    rule: Rule,
    event: Mutex<Value>,
    pub annotations: Arc<AuditAnnotations>,
    /// A request with bad credentials has only the stage ResponseStarted.
    is_authenticated: bool,
}

impl Trail {
    /// `None` if there is no policy, or if it leaves the request out.
    pub fn begin(log: &Arc<AuditLog>, api: &Arc<Api>, exchange: &Exchange) -> Option<Arc<Trail>> {
        let rule = log.policy.as_ref()?.rule_for(exchange)?;
        let header = |name: &str| exchange.head.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let id = if header("audit-id").is_empty() { api.entropy().uid() } else { header("audit-id").into() };
        let mut event = first_event(exchange, &id);
        event.set("level", format!("{:?}", rule.level));
        event.set("sourceIPs", source_ips(header("x-forwarded-for"), header("x-real-ip"), exchange.source));
        let trail = Trail {
            log: log.clone(),
            api: api.clone(),
            annotations: Arc::new(AuditAnnotations::new(rule.level >= Level::Request)),
            rule,
            event: Mutex::new(event),
            is_authenticated: exchange.caller.is_some(),
        };
        if trail.is_authenticated {
            trail.write("RequestReceived");
        }
        Some(Arc::new(trail))
    }

    pub fn id(&self) -> Str {
        self.event.lock()["auditID"].to_str()
    }

    /// The body of a create or an update, which names its object at every level.
    pub fn sent_object(&self, request: &Request, body: &Body) {
        let Some(object) = request.decode_for_audit(body) else { return };
        for field in ["name", "namespace", "uid", "resourceVersion"] {
            if !object["metadata"][field].is_zero() {
                self.event.lock()["objectRef"].set_default(field, &object["metadata"][field]);
            }
        }
        self.sent(|| Some(self.trimmed(object)));
    }

    pub fn sent(&self, body: impl FnOnce() -> Option<Value>) {
        if self.rule.level >= Level::Request {
            let body = body();
            self.event.lock().set("requestObject", body);
        }
    }

    pub fn answered(&self, body: impl FnOnce() -> Option<Value>) {
        if self.rule.level == Level::RequestResponse {
            let body = body().map(|body| self.trimmed(body));
            self.event.lock().set("responseObject", body);
        }
    }

    /// An answer that is a Status, which is recorded at every level.
    pub fn answered_with_status(&self, status: &Value) {
        let mut bare = status.clone();
        bare.remove("apiVersion");
        bare.remove("kind");
        self.event.lock().set("responseStatus", bare);
        self.answered(|| Some(status.clone()));
    }

    /// The head of the response is about to be sent.
    pub fn respond(&self, exchange: &Exchange) {
        if let Some(refusal) = &exchange.refusal {
            self.answered_with_status(&refusal.to_value());
        }
        if let Some(allowed) = exchange.allowed {
            self.annotations.add("authorization.k8s.io/decision", if allowed { "allow" } else { "forbid" });
            self.annotations.add("authorization.k8s.io/reason", &exchange.authorization_reason);
        }
        let mut event = self.event.lock();
        event.set("impersonatedUser", exchange.impersonated.as_deref().map(User::to_value));
        event.set_at("responseStatus.code", exchange.code);
        event.set_at("responseStatus.metadata", Value::empty_map());
        drop(event);
        if is_long_running(exchange) || !self.is_authenticated {
            self.write("ResponseStarted");
        }
    }

    fn trimmed(&self, mut body: Value) -> Value {
        if self.rule.omits_managed_fields {
            let trim = |object: &mut Value| object.edit("metadata", |metadata| drop(metadata.remove("managedFields")));
            trim(&mut body);
            body.edit("items", |items| items.edit_items(trim));
            body.edit("rows", |rows| rows.edit_items(|row| row.edit("object", trim)));
        }
        body
    }

    fn write(&self, stage: &str) {
        if self.rule.omitted_stages.iter().any(|omitted| omitted == stage) {
            return;
        }
        let mut event = self.event.lock().clone();
        let more = value!({
            "stage": stage,
            "stageTimestamp": format_micro(self.api.clock().real_now()),
            "annotations": self.annotations.to_value(),
        });
        present(more).map().iter().for_each(|(key, value)| event.set(key, value));
        self.log.write(&event);
    }
}

impl Drop for Trail {
    fn drop(&mut self) {
        if self.is_authenticated {
            self.write(if std::thread::panicking() { "Panic" } else { "ResponseComplete" });
        }
    }
}

fn is_long_running(exchange: &Exchange) -> bool {
    let subresource = exchange.target.map_or("", |target| target.subresource);
    exchange.verb == "watch" || matches!(subresource, "attach" | "exec" | "log" | "portforward" | "proxy")
}

/// Only the last can be trusted: the others are what the client says.
fn source_ips(forwarded_for: &str, real_ip: &str, peer: IpAddr) -> Value {
    let mut all: Vec<IpAddr> = forwarded_for.split(',').filter_map(|it| it.trim().parse().ok()).collect();
    let real_ip = real_ip.parse::<IpAddr>().ok().filter(|it| !all.contains(it));
    all.extend(real_ip);
    if all.last() != Some(&peer) {
        all.push(peer);
    }
    all.iter().map(IpAddr::to_string).collect()
}
