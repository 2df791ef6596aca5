//! Applying files at start, as `kubectl apply --server-side --force-conflicts` would.

mod files;

use std::sync::Arc;

use coracle_api::{Api, FieldValidation, Patch, Request};
use coracle_auth::{AUTHENTICATED, MASTERS};
use coracle_object::resources::{CRDS, SERVICE_ACCOUNTS};
use coracle_object::{User, Value};
use futures_util::future::join_all;

pub(crate) use self::files::{Manifest, read};
use crate::{Error, wait};

fn is_definition(object: &Value) -> bool {
    object["kind"] == "CustomResourceDefinition" && object["apiVersion"].str().starts_with("apiextensions.k8s.io/")
}

fn is_namespace(object: &Value) -> bool {
    object["kind"] == "Namespace" && object["apiVersion"] == "v1"
}

/// CRDs and Namespaces go first, and the rest follow in the order given.
pub(crate) async fn apply(api: &Api, manifests: Vec<Manifest>, accounts_are_made: bool) -> Result<(), Error> {
    let (first, rest): (Vec<_>, Vec<_>) =
        manifests.iter().partition(|each| is_definition(&each.object) || is_namespace(&each.object));
    join_all(first.iter().map(|manifest| apply_one(api, manifest))).await.into_iter().collect::<Result<(), _>>()?;
    for manifest in first {
        let name = manifest.object.meta().name();
        if is_definition(&manifest.object) {
            await_definition(api, name).await.map_err(|problem| manifest.error(problem))?;
        } else if accounts_are_made
            && !wait::until(api, || api.stored(&SERVICE_ACCOUNTS, name, "default").is_some()).await
        {
            return Err(manifest.error("the namespace never got its default ServiceAccount"));
        }
    }
    for manifest in rest {
        apply_one(api, manifest).await?;
    }
    Ok(())
}

async fn apply_one(api: &Api, manifest: &Manifest) -> Result<(), Error> {
    let (object, meta) = (&manifest.object, manifest.object.meta());
    let (api_version, kind) = (object["apiVersion"].str(), object["kind"].str());
    let resource = api.catalog().for_kind(api_version, kind).filter(|resource| resource.allows("patch"));
    let resource = resource.ok_or_else(|| {
        manifest.error(format!("no kind {kind:?} in version {api_version:?} can be applied (is its CRD missing?)"))
    })?;
    let namespace = Some(meta.namespace()).filter(|named| !named.is_empty()).unwrap_or("default");
    let administrator = Arc::new(User::new("admin", &[MASTERS, AUTHENTICATED]));
    let mut request = Request::new(administrator, resource, namespace, meta.name()).managed_by("coracle");
    request.options.field_validation = Some(FieldValidation::Strict);
    let patch = Patch::Apply { configuration: object.clone().into(), force: true };
    api.patch(&request, &patch).await.map_err(|refusal| manifest.error(refusal))?;
    for warning in request.resource.deprecation.iter().cloned().chain(request.take_warnings()) {
        tracing::warn!(file = %manifest.path.display(), line = manifest.line, warning);
    }
    Ok(())
}

async fn await_definition(api: &Api, name: &str) -> Result<(), String> {
    let mut outcome = Err("the CRD was never established".to_owned());
    let is_decided = || {
        let Some(definition) = api.stored(&CRDS, "", name) else { return false };
        let conditions = definition.value.at("status.conditions").items();
        let condition =
            |kind: &str, status: &str| conditions.iter().find(|each| each["type"] == kind && each["status"] == status);
        match (condition("Established", "True"), condition("NamesAccepted", "False")) {
            (Some(_), _) => outcome = Ok(()),
            (None, Some(clash)) => outcome = Err(clash["message"].str().to_owned()),
            (None, None) => return false,
        }
        true
    };
    wait::until(api, is_decided).await;
    outcome
}
