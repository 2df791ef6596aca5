//! Requests whose body is not a stored object: subresources of another kind, and resources that only answer.
//!
//! Start at `action_of` below, which sorts a request. `scale`, `eviction`, `binding` and the others each have a file.

mod binding;
pub(crate) mod component_status;
pub(crate) mod connect;
mod eviction;
mod rollback;
pub(crate) mod scale;

use coracle_object::{Status, Value};
use coracle_schema::Stage;
use futures_util::future::BoxFuture;

use crate::access::{reviews, token_request};
use crate::admission::{Attempt, Operation};
use crate::write::{self, Form, Storage};
use crate::{Api, Body, Reply, Request};

/// Answers a POST, given its decoded and mutated body. It checks that before it asks for [`approve`].
pub(crate) type Action = for<'a> fn(&'a Api, &'a Request, Value) -> BoxFuture<'a, Result<Reply, Status>>;

pub(crate) fn action_of(request: &Request) -> Option<Action> {
    if request.resource.is_custom {
        return None;
    }
    Some(match request.body_type().1.as_str() {
        "Binding" => |api, request, body| Box::pin(binding::bind(api, request, body)),
        "Eviction" => |api, request, body| Box::pin(eviction::evict(api, request, body)),
        "DeploymentRollback" => |api, request, body| Box::pin(rollback::roll_back(api, request, body)),
        "TokenRequest" => |api, request, body| Box::pin(token_request::issue(api, request, body)),
        "TokenReview" => |api, request, body| Box::pin(review(api, request, body, reviews::token)),
        "SelfSubjectReview" => {
            |api, request, body| Box::pin(review(api, request, body, |api, request, _| reviews::identity(api, request)))
        }
        "SelfSubjectRulesReview" => |api, request, body| {
            Box::pin(review(api, request, body, |api, request, body| reviews::rules(api, request, &body)))
        },
        "SubjectAccessReview" | "SelfSubjectAccessReview" | "LocalSubjectAccessReview" => {
            |api, request, body| Box::pin(review(api, request, body, reviews::access))
        }
        _ => return None,
    })
}

/// A review changes nothing, so it can be answered first. Validating admission hears only of a valid one.
async fn review(
    api: &Api,
    request: &Request,
    body: Value,
    answer: fn(&Api, &Request, Value) -> Result<Reply, Status>,
) -> Result<Reply, Status> {
    let reply = answer(api, request, body.clone())?;
    approve(api, request, &body).await.map(|()| reply)
}

/// Removed versions in which old clients still send an action's body, and which have the served one's fields.
const REMOVED_VERSIONS: [(&str, &str); 1] = [("policy/v1beta1", "Eviction")];

fn in_served_version(form: &Form, mut body: Body) -> Body {
    if !REMOVED_VERSIONS.contains(&(body.value["apiVersion"].str(), form.kind)) {
        return body;
    }
    body.value.set("apiVersion", &form.api_version);
    body.value.into()
}

/// Takes the body through the steps of a write as far as mutating admission, and then hands it to the action.
pub(crate) async fn act(api: &Api, action: Action, form: &Form<'_>, body: Body) -> Result<Reply, Status> {
    let request = form.request;
    let mut object = form.decode(&in_served_version(form, body), Value::null())?;
    write::place(&mut object, request)?;
    // In the body of a subresource, the UID is a precondition on the parent.
    if request.subresource.is_empty() {
        write::clear_system_fields(&mut object);
    }
    // Only admission is shown a Binding again, and the scheduler makes one for every Pod.
    if form.kind != "Binding" || api.dynamic_admission.may_refuse(&request.resource) {
        object = write::track_sent(form, Value::null(), object, api.now()).await?;
    }
    Attempt::new(api, request, Operation::Create, Value::null()).mutate(&mut object).await?;
    // An action stores nothing of its body, and may answer with it.
    action(api, request, request.at_stage(Stage::Printed, object)?).await
}

/// Validating admission of an action's body.
pub(crate) async fn approve(api: &Api, request: &Request, body: &Value) -> Result<(), Status> {
    Attempt::new(api, request, Operation::Create, Value::null()).validate(body).await
}

/// Changes the stored object of a request that has been admitted as something else.
async fn amend(
    storage: &Storage,
    request: &Request,
    change: impl Fn(&mut Value) -> Result<(), Status>,
) -> Result<u64, Status> {
    loop {
        let live = request.live()?;
        let mut object = live.value.clone();
        change(&mut object)?;
        if let Some(written) = storage.commit(request, object, &live).await? {
            return Ok(written.revision);
        }
    }
}
