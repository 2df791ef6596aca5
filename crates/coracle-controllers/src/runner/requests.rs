//! Carrying out an action: through this server's write path, or at the aggregated API that has the object.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use coracle_api::{Api, DeleteOptions, Patch, Reply, Request};
use coracle_object::{Status, User, Value, value};
use coracle_ownership::DeleteRequest;
use coracle_store::Object;
use futures_util::FutureExt;

use super::aggregated::Served;
use crate::engine::{Action, Done, Emptying, Task, Verb};
use crate::outside;

pub async fn carry_out(api: Arc<Api>, user: Arc<User>, task: Task, elsewhere: Option<Box<Served>>) -> (Task, Done) {
    let sending = async {
        match &elsewhere {
            Some(served) => Box::pin(send_elsewhere(&api, &user, served, &task.action)).await,
            None => send(&api, user.clone(), task.spec.field_manager, &task.action).await,
        }
    };
    let sent = AssertUnwindSafe(sending).catch_unwind().await;
    let result = sent.unwrap_or_else(|_| Err(Status::internal("the request panicked")));
    let revision = match &result {
        Ok(reply) => reply.revision,
        // A write that timed out may have been committed all the same.
        Err(refusal) if refusal.code >= 500 => api.store().revision(),
        Err(_) => 0,
    };
    let name = |reply: Reply| reply.object.value["metadata"]["name"].as_str().unwrap_or(task.action.key.name()).into();
    let done = Done { outcome: result.map(name), revision, now: api.now() };
    (task, done)
}

pub async fn send(api: &Api, user: Arc<User>, manager: &str, action: &Action) -> Result<Reply, Status> {
    let Action { resource, key, subresource, uid, revision, verb, .. } = action;
    let served = match (verb, action.emptying) {
        (Verb::Delete { .. } | Verb::Patch(_), None | Some(Emptying::Namespace)) => api.catalog().discovered(resource),
        _ => api.catalog().preferred(resource),
    };
    let served = served.ok_or_else(|| Status::not_found(resource, key.name()))?;
    let name = if matches!(verb, Verb::Create(_)) && subresource.is_empty() { "" } else { key.name() };
    let request = Request::new(user, served, key.namespace(), name).through(subresource).managed_by(manager);
    let request = request.deaf_to_warnings();
    let version = revision.map(|revision| revision.to_string());
    let guarded = |body: &Value| {
        let mut body = body.clone();
        body.set_at("metadata.uid", uid.as_ref());
        body.set_at("metadata.resourceVersion", version.as_ref());
        body
    };
    match verb {
        Verb::Create(object) => api.create(&request, object.clone()).await,
        Verb::Update(object) => api.update(&request, guarded(object)).await,
        Verb::Patch(patch) => api.patch(&request, &Patch::Merge(guarded(patch).into())).await,
        Verb::Apply { manager, configuration } => {
            let patch = Patch::Apply { configuration: guarded(configuration).into(), force: true };
            api.patch(&request.managed_by(manager), &patch).await
        }
        &Verb::Delete { propagation, grace_seconds } => {
            let options = DeleteOptions {
                request: DeleteRequest { propagation, grace_seconds, orphan_dependents: None },
                uid: uid.clone(),
                resource_version: version.map(Into::into),
            };
            match action.emptying {
                None => api.delete(&request, &options).await,
                Some(Emptying::Namespace) => api.delete_as_item(&request, &options).await,
                Some(Emptying::Definition) => api.delete_admitted(&request, &options).await,
            }
        }
        Verb::Ask(inquiry) => {
            let answer = Box::pin(outside::answer(api, request.user.clone(), manager, key, &inquiry.question)).await;
            let lasts = outside::lasts(api, key, &inquiry.question, &answer);
            inquiry.resolve(answer, lasts);
            Ok(nothing_written())
        }
        Verb::ConfirmGone => {
            api.catch_up().await?;
            action.confirmed_gone_by(api.get(&request).await.map(|live| live.value.clone())).map(|()| nothing_written())
        }
        Verb::Confirm => {
            api.catch_up().await?;
            let object = api.get(&request).await?;
            action.confirmed_by(&object.value).map(|()| Reply { code: 200, revision: 0, object })
        }
    }
}

fn nothing_written() -> Reply {
    Reply { code: 200, revision: 0, object: Object::unstored(Value::Null) }
}

/// Only the collector acts on such objects.
async fn send_elsewhere(api: &Api, user: &User, served: &Served, action: &Action) -> Result<Reply, Status> {
    let (key, plural) = (&action.key, served.resource.resource.as_str());
    let path = ["namespaces", key.namespace(), plural, key.name()];
    let url = served.extension.url(&path[if served.namespaced { 0 } else { 2 }..], &[]);
    let call = async |method, body: Value| api.aggregator().call(&served.extension, user, method, &url, &body).await;
    let version = action.revision.filter(|revision| *revision != 0).map(|revision| revision.to_string());
    match &action.verb {
        Verb::ConfirmGone => action.confirmed_gone_by(call("GET", Value::Null).await)?,
        Verb::Patch(patch) => {
            let mut patch = patch.clone();
            patch.set_at("metadata.uid", action.uid.as_ref());
            patch.set_at("metadata.resourceVersion", version);
            call("PATCH", patch).await?;
        }
        Verb::Delete { propagation, .. } => {
            let options = value!({
                "apiVersion": "v1",
                "kind": "DeleteOptions",
                "propagationPolicy": propagation.map(|policy| policy.name()),
                "preconditions": { "uid": action.uid.as_ref(), "resourceVersion": version },
            });
            call("DELETE", options).await?;
        }
        _ => return Err(Status::method_not_supported(&action.resource, "this action")),
    }
    Ok(nothing_written())
}
