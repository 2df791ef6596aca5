//! One dry run to put to both servers.

use coracle_object::{Value, value};
use coracle_parity::{Request, readable};

use super::kinds::{Kind, Seed};

#[derive(Clone)]
pub struct Trial<'a> {
    pub kind: &'a Kind,
    pub seed: &'a Seed,
    /// The subresource through which the stored seed is updated, which is empty for the object itself.
    pub update: Option<&'static str>,
    pub object: Value,
}

impl Trial<'_> {
    /// With `$ns` and `$group` still in it.
    pub fn path(&self) -> String {
        match self.update {
            None => format!("{}?dryRun=All", self.kind.collection()),
            Some("") => format!("{}?dryRun=All", self.kind.path_of(self.seed)),
            Some(subresource) => format!("{}/{subresource}?dryRun=All", self.kind.path_of(self.seed)),
        }
    }

    /// An update is a JSON patch, so that each server keeps the UID, addresses and ports that it chose.
    pub fn body(&self) -> Value {
        let Some(subresource) = self.update else { return self.object.clone() };
        let mut before = self.seed.object.clone();
        let mut after = self.object.clone();
        // The status in the seed was never stored, and the one that is there came from each server's controllers.
        if subresource == "status" || before["status"] != after["status"] {
            before.remove("status");
            after.set_default("status", Value::empty_map());
        }
        let mut operations = Vec::new();
        add_operations("", &before, &after, &mut operations);
        operations.into()
    }

    pub fn request(&self, namespace: &str) -> Request {
        let (method, media_type) =
            if self.update.is_some() { ("PATCH", "application/json-patch+json") } else { ("POST", "application/json") };
        let body = fill(&self.body().to_string(), namespace).into_bytes();
        Request { body: Some(body), ..Request::new(method, fill(&self.path(), namespace)) }
            .header("Content-Type", media_type)
    }

    pub fn describe(&self) -> String {
        let request = format!("{}\n  {}", self.path(), readable(&self.body()));
        match self.update {
            None => format!("POST {request}"),
            Some(_) => format!("PATCH json {request}"),
        }
    }
}

pub fn fill(text: &str, namespace: &str) -> String {
    text.replace("$group", "$ns.example.com").replace("$ns", namespace)
}

/// Adding null clears a field, and unlike `remove` does not mind if the server dropped it.
pub fn add_operations(pointer: &str, before: &Value, after: &Value, operations: &mut Vec<Value>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Map(old), Value::Map(new)) if new.len() >= old.len() || pointer.matches('/').count() < 2 => {
            for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(key))) {
                let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                add_operations(&pointer, &before[key], &after[key], operations);
            }
        }
        (_, Value::Null) => operations.push(value!({ "op": "add", "path": pointer, "value": null })),
        _ => operations.push(value!({ "op": "add", "path": pointer, "value": after })),
    }
}
