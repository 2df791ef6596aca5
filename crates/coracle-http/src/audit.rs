//! The audit log: an `audit.k8s.io/v1` Event on each line, at the Metadata level.

mod policy;

use std::fs::{File, OpenOptions};
use std::io::{self, Write as _};
use std::path::Path;

use coracle_api::Api;
use coracle_object::time::format_micro;
use coracle_object::{Map, Str, User, Value, json, value};
use http::header::USER_AGENT;
use parking_lot::Mutex;

pub use self::policy::AuditPolicy;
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

    /// Returns the event's ID.
    pub(crate) fn record(&self, api: &Api, exchange: &Exchange) -> Str {
        let (id, head) = (api.entropy().uid(), exchange.head);
        let is_open = exchange.verb == "watch" && exchange.refusal.is_none();
        let stage = if is_open { "ResponseStarted" } else { "ResponseComplete" };
        if self.policy.as_ref().is_some_and(|policy| !policy.records(exchange, stage)) {
            return id;
        }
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
        // A refusal's message may quote the body, so it is left out.
        let refusal = exchange.refusal.as_ref();
        let status = value!({
            "metadata": {},
            "code": exchange.code,
            "status": refusal.map(|_| "Failure"),
            "reason": refusal.map(|refusal| &refusal.reason).filter(|reason| !reason.is_empty()),
        });
        let event = value!({
            "kind": "Event",
            "apiVersion": "audit.k8s.io/v1",
            "level": "Metadata",
            "auditID": &id,
            "stage": stage,
            "requestURI": head.uri.path_and_query().map_or("", |path| path.as_str()),
            "verb": exchange.verb,
            "user": exchange.caller.as_deref().map_or_else(Value::empty_map, User::to_value),
            "impersonatedUser": exchange.impersonated.as_deref().map(User::to_value),
            "sourceIPs": [exchange.source.to_string()],
            "userAgent": head.headers.get(USER_AGENT).and_then(|agent| agent.to_str().ok()),
            "objectRef": object,
            "responseStatus": status,
            "requestReceivedTimestamp": format_micro(exchange.received),
            "stageTimestamp": format_micro(api.clock().real_now()),
            "annotations": exchange.allowed.map(|allowed| value!({ "authorization.k8s.io/decision": if allowed { "allow" } else { "forbid" } })),
        });
        let mut line = json::to_vec(&event);
        line.push(b'\n');
        if let Err(error) = self.file.lock().write_all(&line) {
            tracing::error!(%error, "cannot write to the audit log");
        }
        id
    }
}
