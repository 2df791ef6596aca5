//! The objects that a binding gives its policy as `params`.

use std::sync::Arc;

use coracle_object::selector::Selector;
use coracle_object::{Key, Value, split_api_version};

use crate::{Api, Resource};

/// The resource of a `paramKind`; none for a policy without one.
pub(super) fn resource(api: &Api, param_kind: &Value) -> Result<Option<Arc<Resource>>, String> {
    if param_kind.is_null() {
        return Ok(None);
    }
    let (api_version, kind) = (param_kind["apiVersion"].str(), param_kind["kind"].str());
    let (group, version) = split_api_version(api_version);
    let unknown = || format!("failed to find resource referenced by paramKind: '{group}/{version}, Kind={kind}'");
    api.catalog().for_kind(api_version, kind).map(Some).ok_or_else(unknown)
}

/// The policy is run once for each. One that takes no parameters is run once, with null.
pub(super) async fn find(
    resource: Option<&Resource>,
    reference: &Value,
    own_namespace: &str,
) -> Result<Vec<Value>, String> {
    let Some(resource) = resource.filter(|_| reference.is_set()) else { return Ok(vec![Value::Null]) };
    let namespace = match (resource.info.namespaced, reference["namespace"].str(), own_namespace) {
        (false, "", _) => "",
        (false, ..) => return Err("paramRef.namespace must not be provided for a cluster-scoped `paramKind`".into()),
        (true, "", "") => {
            return Err("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources".into());
        }
        (true, "", namespace) | (true, namespace, _) => namespace,
    };
    let mut found = match reference["name"].as_str() {
        Some(name) => Vec::from_iter(resource.collection.get(&Key::new(namespace, name))),
        None => {
            let selector = Selector::from_label_selector(&reference["selector"]).map_err(|error| error.to_string())?;
            let mut all = resource.collection.all(namespace);
            all.retain(|object| selector.matches(object.value.at("metadata.labels").map()));
            all
        }
    };
    if found.is_empty() && reference["parameterNotFoundAction"] == "Deny" {
        return Err("no params found for policy binding with `Deny` parameterNotFoundAction".into());
    }
    resource.serve_all(&mut found).await.map_err(|error| error.to_string())?;
    Ok(found.iter().map(|object| object.value.clone()).collect())
}
