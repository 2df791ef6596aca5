//! A ServiceAccount's `token` subresource.

use coracle_auth::service_account_user;
use coracle_object::resources::{NODES, PODS, SECRETS};
use coracle_object::text::quote;
use coracle_object::time::add_seconds;
use coracle_object::{FieldError, GroupResource, Status, Value, split_api_version, value};
use coracle_release::Gate;
use coracle_store::Object;

use crate::{Api, Reply, Request};

/// A Pod's automatic token asks for this. It is made to last a year, for clients that never read it again.
const AUTOMATIC_SECONDS: i64 = 3607;
const YEAR_SECONDS: i64 = 365 * 24 * 3600;

fn reference(object: &Value) -> Value {
    value!({ "name": object.meta().name(), "uid": object.meta().uid() })
}

pub(crate) async fn issue(api: &Api, request: &Request, mut body: Value) -> Result<Reply, Status> {
    let invalid = |name: &str, error| Err(Status::invalid("authentication.k8s.io", "TokenRequest", name, &[error]));
    if !["", request.name.as_str()].contains(&body.meta().name()) {
        let error = FieldError::invalid(
            "metadata.name",
            body.meta().name(),
            "must match the service account name if specified",
        );
        return invalid(&request.name, error);
    }
    let account = request.live()?;
    let (wanted_uid, uid) = (body.meta().uid(), account.meta().uid());
    if !wanted_uid.is_empty() && wanted_uid != uid && api.release().has(Gate::TokenRequestServiceAccountUIDValidation) {
        let why = format!(
            "the UID in the token request ({wanted_uid}) does not match the UID of the service account ({uid})"
        );
        return Err(Status::conflict(&GroupResource::of("authentication.k8s.io", "TokenRequest"), &request.name, why));
    }
    let spec = &mut body["spec"];
    let audiences = api.authenticator.tokens.issuer.audiences();
    if spec["audiences"].is_zero() {
        spec.set("audiences", audiences.clone());
    }
    let seconds = spec["expirationSeconds"].int();
    if !(600..=1 << 32).contains(&seconds) {
        let limit = if seconds < 600 { "less than 10 minutes" } else { "larger than 2^32 seconds" };
        return invalid(
            "",
            FieldError::invalid("spec.expirationSeconds", seconds, format!("may not specify a duration {limit}")),
        );
    }

    let (spec, now) = (spec.clone(), api.now());
    body["metadata"].set("name", &request.name);
    body["metadata"].set("uid", uid);
    body["metadata"].set("creationTimestamp", now);
    crate::subresource::approve(api, request, &body).await?;
    let mut own = value!({ "namespace": &request.namespace, "serviceaccount": reference(&account.value) });
    if spec["boundObjectRef"].is_set() {
        bind(api, request, &spec["boundObjectRef"], &mut own)?;
    }
    let is_extended = seconds == AUTOMATIC_SECONDS
        && own["pod"].is_set()
        && spec["audiences"].strings().all(|audience| audiences.contains(&audience));
    own.set("warnafter", is_extended.then(|| now.as_second() + seconds));
    let claims = value!({
        "aud": &spec["audiences"],
        "exp": now.as_second() + if is_extended { YEAR_SECONDS } else { seconds },
        "iat": now.as_second(),
        "nbf": now.as_second(),
        "iss": api.authenticator.tokens.issuer.name(),
        "jti": api.entropy.uid(),
        "kubernetes.io": own,
        "sub": service_account_user(&request.namespace, &request.name).name,
    });
    let token = api.authenticator.tokens.key.sign(&claims).map_err(Status::internal)?;
    body.set("status", value!({ "token": token, "expirationTimestamp": add_seconds(now, seconds) }));
    Ok(Reply::new(201, Object::unstored(body)))
}

/// Adds the claim for the object that the token is to die with.
fn bind(api: &Api, request: &Request, wanted: &Value, claims: &mut Value) -> Result<(), Status> {
    let ((group, version), kind, name) =
        (split_api_version(wanted["apiVersion"].str()), wanted["kind"].str(), wanted["name"].str());
    let (claim, resource, namespace) = match (group, kind) {
        ("", "Pod") => ("pod", &PODS, request.namespace.as_str()),
        ("", "Secret") => ("secret", &SECRETS, request.namespace.as_str()),
        ("", "Node") => ("node", &NODES, ""),
        _ => {
            return Err(Status::bad_request(format!(
                "cannot bind token to object of type {group}/{version}, Kind={kind}"
            )));
        }
    };
    let holder = &api.stored(resource, namespace, name).ok_or_else(|| Status::not_found(resource, name))?.value;
    if kind == "Pod" {
        if holder.at("spec.serviceAccountName") != request.name.as_str() {
            let account = quote(&request.name);
            return Err(Status::bad_request(format!(
                "cannot bind token for serviceaccount {account} to pod running with different serviceaccount name."
            )));
        }
        if let Some(node) = holder.at("spec.nodeName").as_str() {
            let found = api.stored(&NODES, "", node);
            claims.set("node", found.map_or_else(|| value!({ "name": node }), |found| reference(&found.value)));
        }
    }
    let uid = wanted["uid"].str();
    if !uid.is_empty() && uid != holder.meta().uid() {
        let why = format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record. The object might have been deleted and then recreated"
        );
        return Err(Status::conflict(&GroupResource::new("", kind), name, why));
    }
    claims.set(claim, reference(holder));
    Ok(())
}
