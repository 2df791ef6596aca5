//! The audit log: an `audit.k8s.io/v1` Event on each line, at the Metadata level.

use std::fs::{File, OpenOptions};
use std::io::{self, Write as _};
use std::path::Path;

use coracle_api::Api;
use coracle_object::time::format_micro;
use coracle_object::{Map, Str, User, Value, json, value};
use http::header::USER_AGENT;
use parking_lot::Mutex;

use crate::exchange::Exchange;

pub struct AuditLog(Mutex<File>);

/// Go leaves out what is empty.
fn present(mut fields: Value) -> Value {
    Map::retain(fields.map_mut(), |_, part| !part.is_zero());
    fields
}

impl AuditLog {
    /// Appends, and creates the file with mode 0600.
    pub fn open(path: &Path) -> io::Result<AuditLog> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.create(true).append(true).open(path).map(|file| AuditLog(Mutex::new(file)))
    }

    /// Returns the event's ID.
    pub(crate) fn record(&self, api: &Api, exchange: &Exchange) -> Str {
        let (id, head) = (api.entropy().uid(), exchange.head);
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
            "stage": if exchange.verb == "watch" && refusal.is_none() { "ResponseStarted" } else { "ResponseComplete" },
            "requestURI": head.uri.path_and_query().map_or("", |path| path.as_str()),
            "verb": exchange.verb,
            "user": exchange.caller.as_deref().map_or_else(Value::empty_map, User::to_value),
            "impersonatedUser": exchange.impersonated.as_deref().map(User::to_value),
            "sourceIPs": [exchange.source.to_string()],
            "userAgent": head.headers.get(USER_AGENT).and_then(|agent| agent.to_str().ok()),
            "objectRef": object,
            "responseStatus": status,
            "requestReceivedTimestamp": format_micro(exchange.received),
            "stageTimestamp": format_micro(api.now()),
            "annotations": exchange.allowed.map(|allowed| value!({ "authorization.k8s.io/decision": if allowed { "allow" } else { "forbid" } })),
        });
        let mut line = json::to_vec(&event);
        line.push(b'\n');
        if let Err(error) = self.0.lock().write_all(&line) {
            tracing::error!(%error, "cannot write to the audit log");
        }
        id
    }
}
