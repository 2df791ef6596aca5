//! What this server remembers about ownership that no stored object says. It is bounded, and lost at a restart.

mod contests;
mod deletion_log;
mod deletions;

use coracle_object::{GroupResource, Key, Str, Value, value};

pub use self::contests::Contests;
pub(crate) use self::deletions::Deletions;
use crate::Request;

/// The object that a record is about.
#[derive(Clone)]
struct Subject {
    resource: GroupResource,
    api_version: Str,
    kind: Str,
    key: Key,
    uid: Str,
}

impl Subject {
    fn of(request: &Request, stored: &Value) -> Subject {
        Subject {
            resource: request.resource.stored_name().clone(),
            api_version: stored["apiVersion"].to_str(),
            kind: stored["kind"].to_str(),
            key: stored.meta().key(),
            uid: stored["metadata"]["uid"].to_str(),
        }
    }

    fn to_value(&self) -> Value {
        value!({
            "apiVersion": &self.api_version,
            "kind": &self.kind,
            "group": &self.resource.group,
            "resource": &self.resource.resource,
            "namespace": self.key.namespace(),
            "name": self.key.name(),
            "uid": &self.uid,
        })
    }
}
