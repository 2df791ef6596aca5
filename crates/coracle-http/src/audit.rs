//! The audit log: an `audit.k8s.io/v1` Event on each line.

pub(crate) mod answers;
mod policy;
mod trail;

use std::fs::{File, OpenOptions};
use std::io::{self, Write as _};
use std::path::Path;
use std::sync::Arc;

use coracle_api::Api;
use coracle_object::time::format_micro;
use coracle_object::{Map, Str, User, Value, json, value};
use http::header::USER_AGENT;
use parking_lot::Mutex;

pub use self::policy::AuditPolicy;
pub(crate) use self::trail::Trail;
use crate::exchange::Exchange;

pub struct AuditLog {
    file: Mutex<File>,
    policy: Option<AuditPolicy>,
}

/// Go leaves out what is empty.
fn present(mut fields: Value) -> Value {
    Map::retain(fields.map_mut(), |_, part| !part.is_zero());
    fields
}

impl AuditLog {
    /// Appends, and creates the file with mode 0600. `-` is standard output.
    pub fn open(path: &Path, policy: Option<AuditPolicy>) -> io::Result<AuditLog> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let path = if path == "-" { Path::new("/dev/stdout") } else { path };
        options.create(true).append(true).open(path).map(|file| AuditLog { file: Mutex::new(file), policy })
    }

    /// Called as the head of the response is about to be sent. Returns the request's audit ID.
    pub(crate) fn record(self: &Arc<Self>, api: &Arc<Api>, exchange: &Exchange) -> Str {
        if self.policy.is_none() {
            return self.record_briefly(api, exchange);
        }
        let unauthenticated = || exchange.caller.is_none().then(|| Trail::begin(self, api, exchange)).flatten();
        let Some(trail) = exchange.audit.clone().or_else(unauthenticated) else { return api.entropy().uid() };
        trail.respond(exchange);
        trail.id()
    }

    /// Without a policy, a request has one event, which holds nothing of a body.
    fn record_briefly(&self, api: &Api, exchange: &Exchange) -> Str {
        let id = api.entropy().uid();
        let is_open = exchange.verb == "watch" && exchange.refusal.is_none();
        // A refusal's message may quote the body, so it is left out.
        let refusal = exchange.refusal.as_ref();
        let status = value!({
            "metadata": {},
            "code": exchange.code,
            "status": refusal.map(|_| "Failure"),
            "reason": refusal.map(|refusal| &refusal.reason).filter(|reason| !reason.is_empty()),
        });
        let decision = exchange.allowed.map(|allowed| if allowed { "allow" } else { "forbid" });
        let mut event = first_event(exchange, &id);
        event.set("stage", if is_open { "ResponseStarted" } else { "ResponseComplete" });
        event.set("impersonatedUser", exchange.impersonated.as_deref().map(User::to_value));
        event.set("responseStatus", status);
        event.set("stageTimestamp", format_micro(api.clock().real_now()));
        event.set("annotations", decision.map(|it| value!({ "authorization.k8s.io/decision": it })));
        self.write(&event);
        id
    }

    fn write(&self, event: &Value) {
        let mut line = json::to_vec(event);
        line.push(b'\n');
        if let Err(error) = self.file.lock().write_all(&line) {
            tracing::error!(%error, "cannot write to the audit log");
        }
    }
}

/// What is known as soon as the caller is.
fn first_event(exchange: &Exchange, id: &str) -> Value {
    let object = exchange.target.map(|target| {
        present(value!({
            "resource": target.resource,
            "namespace": target.namespace,
            "name": target.name,
            "apiGroup": target.group,
            "apiVersion": target.version,
            "subresource": target.subresource,
        }))
    });
    value!({
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": id,
        "requestURI": exchange.head.uri.path_and_query().map_or("", |path| path.as_str()),
        "verb": exchange.verb,
        "user": exchange.caller.as_deref().map_or_else(Value::empty_map, User::to_value),
        "sourceIPs": [exchange.source.to_string()],
        "userAgent": exchange.head.headers.get(USER_AGENT).and_then(|agent| agent.to_str().ok()),
        "objectRef": object,
        "requestReceivedTimestamp": format_micro(exchange.received),
    })
}
