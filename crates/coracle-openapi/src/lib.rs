//! OpenAPI v3 and v2. Each document is built when it is first asked for.
//!
//! Start at [`Documents`], which is made from a list of resources and knows nothing of a server.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod custom;
mod definitions;
mod dialect;
mod discovery;
mod gnostic;
mod operations;
mod parameters;
mod routes;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use coracle_object::{Map, Value, json, value};
use coracle_release::Version;
use coracle_schema::{ResourceInfo, Types};
use ring::digest;

use definitions::Definitions;
use dialect::Dialect;
use routes::Route;

/// Gives the prose of the built-in types, as the JSON `{definition: {field: text}}`. A type's own is under the empty field.
pub type Descriptions = fn() -> Vec<u8>;

/// One resource in one version.
#[derive(Clone, Debug)]
pub struct Published {
    pub info: ResourceInfo,
    /// For a custom resource, its item of the CRD's `spec.versions`; otherwise null.
    pub crd_version: Value,
    /// A delete answers with the object, and not with a Status.
    pub returns_deleted: bool,
}

/// The documents of one set of resources.
pub struct Documents {
    version: Version,
    /// By path, such as `apis/apps/v1`.
    parts: BTreeMap<String, Part>,
    descriptions: Option<Descriptions>,
    v2_json: OnceLock<Bytes>,
    v2_protobuf: OnceLock<Bytes>,
}

/// What one v3 document tells of.
#[derive(Default)]
struct Part {
    resources: Vec<Published>,
    hash: OnceLock<Arc<str>>,
    body: OnceLock<Bytes>,
}

/// A document's bytes, and the hash that names them in URLs and ETags.
pub struct Document {
    pub hash: Arc<str>,
    pub body: Bytes,
}

impl Documents {
    pub fn new(
        version: Version,
        resources: impl IntoIterator<Item = Published>,
        descriptions: Option<Descriptions>,
    ) -> Documents {
        let mut parts: BTreeMap<_, _> = discovery::FIXED.map(|path| (path.to_owned(), Part::default())).into();
        for resource in resources {
            let ResourceInfo { group, version, .. } = &resource.info;
            let root = if group.is_empty() { "api".to_owned() } else { format!("apis/{group}") };
            if resource.crd_version.is_null() {
                parts.entry(root.clone()).or_default();
            }
            parts.entry(format!("{root}/{version}")).or_default().resources.push(resource);
        }
        Documents { version, parts, descriptions, v2_json: OnceLock::new(), v2_protobuf: OnceLock::new() }
    }

    /// The answer to `/openapi/v3`.
    pub fn index(&self) -> Value {
        let link = |path: &str, part| value!({ "serverRelativeURL": format!("/openapi/v3/{path}?hash={}", self.hash(path, part)) });
        value!({ "paths": self.parts.iter().map(|(path, part)| (path.as_str(), link(path, part))).collect::<Map>() })
    }

    /// The JSON at a path of the index.
    pub fn v3(&self, path: &str) -> Option<Document> {
        let part = self.parts.get(path)?;
        let body = part.body.get_or_init(|| compact(json::to_vec(&self.build(Dialect::V3, [(path, part)]))));
        Some(Document { hash: self.hash(path, part), body: body.clone() })
    }

    pub fn v2_json(&self) -> Document {
        self.v2(&self.v2_json, json::to_vec)
    }

    pub fn v2_protobuf(&self) -> Document {
        self.v2(&self.v2_protobuf, gnostic::encode)
    }

    fn v2(&self, cache: &OnceLock<Bytes>, encode: fn(&Value) -> Vec<u8>) -> Document {
        let parts = || self.parts.iter().map(|(path, part)| (path.as_str(), part));
        let body = cache.get_or_init(|| compact(encode(&self.build(Dialect::V2, parts()))));
        let hashes: Vec<_> = parts().map(|(path, part)| self.hash(path, part)).collect();
        Document { hash: fingerprint(&hashes.concat()), body: body.clone() }
    }

    fn build<'a>(&self, dialect: Dialect, parts: impl IntoIterator<Item = (&'a str, &'a Part)>) -> Value {
        let descriptions = self.descriptions.and_then(|load| json::from_slice(&load()).ok());
        let mut definitions = Definitions::new(dialect, Types::of(self.version), descriptions.unwrap_or_default());
        let mut routes: Vec<Route> = Vec::new();
        let mut all_custom = true;
        for (path, part) in parts {
            // Built-ins come first, and a CRD may share their group version.
            if part.resources.first().is_none_or(|resource| resource.crd_version.is_null()) {
                routes.push(discovery::route(path, &mut definitions));
                all_custom = false;
            }
            for resource in &part.resources {
                routes.extend(routes::of(path, resource, &mut definitions));
            }
        }
        dialect.document(self.version, &routes, definitions.finish(), all_custom)
    }

    /// Hashes what a document is made from, so that the index can be served without building any.
    fn hash(&self, path: &str, part: &Part) -> Arc<str> {
        let sources = || {
            format!(
                "{} {} {} {path} {:?}",
                env!("CARGO_PKG_VERSION"),
                self.version,
                self.descriptions.is_some(),
                part.resources
            )
        };
        part.hash.get_or_init(|| fingerprint(&sources())).clone()
    }
}

fn compact(bytes: Vec<u8>) -> Bytes {
    bytes.into_boxed_slice().into()
}

fn fingerprint(text: &str) -> Arc<str> {
    let mut hex = String::new();
    for byte in digest::digest(&digest::SHA512, text.as_bytes()).as_ref() {
        let _ = write!(hex, "{byte:02X}");
    }
    hex.into()
}
