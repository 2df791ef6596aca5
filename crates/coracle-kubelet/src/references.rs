//! The Secrets and ConfigMaps without which a Pod cannot start.

use coracle_object::pods::all_containers;
use coracle_object::resources::{CONFIG_MAPS, SECRETS};
use coracle_object::text::quote;
use coracle_object::{GroupResource, Str, Value};

use crate::{Objects, mounted_volumes};

/// An object that a Pod needs, or one key of it. Optional ones are no references.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub resource: &'static GroupResource,
    pub name: Str,
    pub key: Option<Str>,
    /// A volume finds a ConfigMap's key in `binaryData` too, and a variable does not.
    pub is_mounted: bool,
}

/// Each Secret, ConfigMap and key that the containers of a Pod's spec need, perhaps more than once.
pub fn references(spec: &Value) -> impl Iterator<Item = Reference> {
    let mounted = mounted_volumes(spec).flat_map(sources).flat_map(of_source);
    let in_variables = all_containers(spec).flat_map(|container| {
        let whole = container["envFrom"].items().iter().filter_map(of_env_from);
        let single = container["env"].items().iter().filter_map(of_variable);
        whole.chain(single).filter(|(_, is_optional)| !is_optional).map(|(reference, _)| reference)
    });
    mounted.chain(in_variables)
}

impl Reference {
    /// A whole object, as a volume or a claim names it.
    pub fn to(resource: &'static GroupResource, name: &str) -> Reference {
        Reference { resource, name: name.into(), key: None, is_mounted: true }
    }

    /// For a Secret or a ConfigMap.
    pub fn kind(&self) -> &'static str {
        if *self.resource == SECRETS { "Secret" } else { "ConfigMap" }
    }

    /// Whether the object is there, with the key if one is named.
    pub fn exists(&self, namespace: &str, objects: &dyn Objects) -> bool {
        let Some(object) = objects.get(self.resource, namespace, &self.name) else { return false };
        let has = |field: &str, key: &str| object[field].get(key).is_some();
        self.key.as_ref().is_none_or(|key| has("data", key) || (self.is_mounted && has("binaryData", key)))
    }

    /// A kubelet's words for its absence, unless it exists or is assumed to.
    pub(crate) fn complaint(&self, namespace: &str, objects: &dyn Objects) -> Option<String> {
        if self.exists(namespace, objects) || objects.is_assumed(namespace, self) {
            return None;
        }
        let (kind, name) = (self.kind(), &self.name);
        let key = self.key.as_ref().filter(|_| objects.get(self.resource, namespace, name).is_some());
        Some(match key {
            None => format!("{} {} not found", kind.to_lowercase(), quote(name)),
            Some(key) if !self.is_mounted => format!("couldn't find key {key} in {kind} {namespace}/{name}"),
            Some(key) if *self.resource == SECRETS => format!("references non-existent secret key: {key}"),
            Some(key) => format!("configmap references non-existent config key: {key}"),
        })
    }
}

/// The volume itself, or what it projects.
pub(crate) fn sources(volume: &Value) -> &[Value] {
    volume.get("projected").map_or(std::slice::from_ref(volume), |projected| projected["sources"].items())
}

/// The whole object, or each key of its `items`.
pub(crate) fn of_source(source: &Value) -> Vec<Reference> {
    let (resource, source) = match source.get("secret") {
        Some(secret) => (&SECRETS, secret),
        None => (&CONFIG_MAPS, &source["configMap"]),
    };
    if source.is_null() || source["optional"].bool() {
        return Vec::new();
    }
    let whole = Reference::to(resource, source.get("secretName").unwrap_or(&source["name"]).str());
    match source["items"].items() {
        [] => vec![whole],
        items => items.iter().map(|item| Reference { key: Some(item["key"].to_str()), ..whole.clone() }).collect(),
    }
}

/// With whether it is optional.
pub(crate) fn of_env_from(source: &Value) -> Option<(Reference, bool)> {
    in_environment(source, "secretRef", "configMapRef")
}

/// With whether it is optional.
pub(crate) fn of_variable(variable: &Value) -> Option<(Reference, bool)> {
    in_environment(variable.get("valueFrom")?, "secretKeyRef", "configMapKeyRef")
}

fn in_environment(source: &Value, secret: &str, config_map: &str) -> Option<(Reference, bool)> {
    let (resource, selector) = match source.get(secret) {
        Some(selector) => (&SECRETS, selector),
        None => (&CONFIG_MAPS, source.get(config_map)?),
    };
    let key = selector["key"].as_str().map(Str::from);
    Some((Reference { resource, name: selector["name"].to_str(), key, is_mounted: false }, selector["optional"].bool()))
}
