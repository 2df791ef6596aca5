//! What aggregated APIs say that they serve. Each server fetches it when asked, and keeps it for a while.

use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Map, Str, Value, value};
use futures_util::future::join_all;
use hyper::Method;

use super::calls::{CHECKING_TIME, Outcall, aggregator_user};
use super::{Aggregator, Extension};

const FRESH_SECONDS: i64 = 60;
/// So that a server that hangs delays one request in many.
const FAILED_SECONDS: i64 = 10;

#[derive(Clone)]
pub(super) struct Fetched {
    /// The last that came, or null.
    pub document: Value,
    pub is_current: bool,
    /// Of the APIService.
    revision: u64,
    until: Timestamp,
}

impl Aggregator {
    async fn fetch(&self, extension: &Extension, target: String) -> Fetched {
        let (key, revision) = ((Str::from(extension.0.meta().name()), target), extension.0.revision);
        let known = self.fetched.lock().get(&key).cloned();
        if let Some(known) = known.clone().filter(|known| known.revision == revision && self.clock.now() < known.until)
        {
            return known;
        }
        let call = Outcall {
            user: &aggregator_user(),
            method: Method::GET,
            target: &key.1,
            body: Value::null(),
            patience: CHECKING_TIME,
        };
        let document = self.carry(extension, call).await.ok();
        let (is_current, seconds) =
            (document.is_some(), if document.is_some() { FRESH_SECONDS } else { FAILED_SECONDS });
        let document = document.or(known.map(|known| known.document)).unwrap_or_default();
        let fetched = Fetched { document, is_current, revision, until: add_seconds(self.clock.now(), seconds) };
        let (extensions, mut all) = (self.extensions(), self.fetched.lock());
        all.retain(|(name, _), _| extensions.iter().any(|each| each.0.meta().name() == name));
        all.insert(key, fetched.clone());
        fetched
    }

    pub(super) async fn resource_list(&self, extension: &Extension) -> Fetched {
        self.fetch(extension, format!("/apis/{}", extension.api_version())).await
    }

    /// The entries of its `APIResourceList`, as last seen.
    pub async fn resources(&self, extension: &Extension) -> Value {
        self.resource_list(extension).await.document["resources"].clone()
    }

    /// Its entry in aggregated discovery.
    pub(crate) async fn version_discovery(&self, extension: &Extension) -> Value {
        let Fetched { document, is_current, .. } = self.resource_list(extension).await;
        let resources = nested(document["resources"].items());
        let freshness = if is_current { "Current" } else { "Stale" };
        value!({ "version": extension.version(), "resources": (!resources.is_empty()).then_some(resources), "freshness": freshness })
    }

    /// Their entries in the index at `/openapi/v3`.
    pub async fn openapi(&self) -> Map {
        let entry = async |extension: &Extension| {
            let path = format!("apis/{}", extension.api_version());
            let link = self.fetch(extension, "/openapi/v3".into()).await.document["paths"][path.as_str()].clone();
            let is_own = link["serverRelativeURL"].str().split('?').next() == Some(&format!("/openapi/v3/{path}"));
            (is_own && extension.is_available()).then_some((path, link))
        };
        let extensions = self.extensions();
        let entries: Vec<_> = extensions.iter().map(entry).collect();
        join_all(entries).await.into_iter().flatten().collect()
    }
}

/// With subresources under their resources. A parent that is not listed itself, as in custom metrics, is made up.
fn nested(listed: &[Value]) -> Vec<Value> {
    let kind = |entry: &Value| value!({ "group": entry["group"].str(), "version": entry["version"].str(), "kind": entry["kind"].str() });
    let scope = |entry: &Value| if entry["namespaced"].bool() { "Namespaced" } else { "Cluster" };
    let list = |list: &Value| Some(list.clone()).filter(|list| !list.is_zero());
    let resource = |entry: &Value| {
        value!({
            "resource": entry["name"].str(),
            "responseKind": kind(entry),
            "scope": scope(entry),
            "singularResource": entry["singularName"].str(),
            "verbs": &entry["verbs"],
            "shortNames": list(&entry["shortNames"]),
            "categories": list(&entry["categories"]),
        })
    };
    let mut resources: Vec<_> =
        listed.iter().filter(|entry| !entry["name"].str().contains('/')).map(resource).collect();
    for entry in listed {
        let Some((parent, name)) = entry["name"].str().split_once('/') else { continue };
        let index = resources.iter().position(|resource| resource["resource"] == parent).unwrap_or_else(|| {
            let nothing = kind(Value::null());
            resources.push(
                value!({ "resource": parent, "responseKind": nothing, "scope": scope(entry), "singularResource": "" }),
            );
            let made_up = resources.len() - 1;
            resources[made_up]["verbs"] = Value::Null;
            made_up
        });
        let part = value!({ "subresource": name, "responseKind": kind(entry), "verbs": &entry["verbs"] });
        resources[index]["subresources"].items_mut().push(part);
    }
    resources
}
