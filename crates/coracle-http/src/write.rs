//! A create, update, patch or delete of one object.

use bytes::Bytes;
use coracle_api::{Api, Body, DeleteOptions, Patch, RULES, Reply, Request};
use coracle_object::Status;
use coracle_store::Premise;
use http::header::USER_AGENT;

use crate::body::Unread;
use crate::call::Call;
use crate::intercept::{Attempt, Interception};
use crate::{body, freshness};

pub(crate) async fn serve(
    call: &Call<'_>,
    request: &mut Request,
    verb: &str,
    body: &mut Unread,
) -> Result<Reply, Status> {
    let agent = call.header(USER_AGENT).split('/').next().unwrap_or_default();
    request.agent = agent[..agent.floor_char_boundary(128)].replace('\t', "").into();
    if verb == "patch" {
        body::check_patch_type(call, request)?;
    }
    let received = body::read(call, body).await?;
    let Some(revision) = call.unverified_since else {
        return once(call, request, verb, &received.bytes).await;
    };
    let premise = Premise::of_first_write(&RULES, revision);
    let outcome = premise.over(Box::pin(once(call, request, verb, &received.bytes))).await;
    if premise.is_passed() || !freshness::was_behind(call, revision).await? {
        return outcome;
    }
    // Nothing was stored, so it can be done again from its authorization on.
    freshness::admit_again(call, request, verb)?;
    Box::pin(once(call, request, verb, &received.bytes)).await
}

async fn once(call: &Call<'_>, request: &mut Request, verb: &str, body: &Bytes) -> Result<Reply, Status> {
    let write = Write::parse(call, request, verb, body)?;
    let Some(mut interception) = Interception::of(call, request, verb) else {
        return write.send(&call.server.api, request).await;
    };
    write.describe(&mut interception.attempt);
    let sending = write.send(&call.server.api, request);
    Box::pin(interception.around(sending, |reply| &reply.object.value)).await
}

enum Write {
    Create(Body),
    Update(Body),
    Patch(Patch),
    Delete(DeleteOptions),
}

impl Write {
    /// Also sets the request's options.
    fn parse(call: &Call<'_>, request: &mut Request, verb: &str, body: &Bytes) -> Result<Write, Status> {
        let query = call.query;
        match verb {
            "delete" => delete_options(call, request, body.clone()).map(Write::Delete),
            "patch" => {
                request.options = query.write_options("PatchOptions", body::media_type(call) == body::APPLY)?;
                let patch = body::patch(call, body.clone())?;
                if let Some(audit) = &call.audit {
                    audit.sent(|| Some(patch.body().value.clone()));
                }
                Ok(Write::Patch(patch))
            }
            _ => {
                let options = if verb == "create" { "CreateOptions" } else { "UpdateOptions" };
                request.options = query.write_options(options, false)?;
                let object = body::object(call, request, body.clone())?;
                if let Some(audit) = &call.audit {
                    audit.sent_object(request, &object);
                }
                Ok(if verb == "create" { Write::Create(object) } else { Write::Update(object) })
            }
        }
    }

    /// Adds what only the body tells.
    fn describe(&self, attempt: &mut Attempt) {
        match self {
            Write::Create(body) if attempt.name.is_empty() => {
                let meta = body.value.meta();
                attempt.name = if meta.name().is_empty() { meta.generate_name() } else { meta.name() }.into();
            }
            Write::Create(_) => {}
            Write::Delete(options) => attempt.is_conditional = options.resource_version.is_some(),
            Write::Patch(Patch::Json(body)) => {
                let steps = body.value.items();
                attempt.is_conditional = steps.iter().any(|step| step["path"] == "/metadata/resourceVersion");
            }
            Write::Update(body)
            | Write::Patch(Patch::Merge(body) | Patch::Strategic(body) | Patch::Apply { configuration: body, .. }) => {
                attempt.is_conditional = !body.value.meta().resource_version().is_empty();
            }
        }
    }

    async fn send(self, api: &Api, request: &Request) -> Result<Reply, Status> {
        match self {
            Write::Create(object) => api.create(request, object).await,
            Write::Update(object) => api.update(request, object).await,
            Write::Patch(patch) => api.patch(request, &patch).await,
            Write::Delete(options) => api.delete(request, &options).await,
        }
    }
}

pub(crate) fn delete_options(call: &Call, request: &mut Request, body: Bytes) -> Result<DeleteOptions, Status> {
    let (has_body, mut sent) = (!body.is_empty(), body::delete_options(call, body)?);
    if let Some(audit) = call.audit.as_ref().filter(|_| has_body) {
        sent.set("kind", "DeleteOptions");
        sent.set_default("apiVersion", "meta.k8s.io/__internal");
        audit.sent(|| Some(sent.clone()));
    }
    let (options, dry_run) = DeleteOptions::parse(&sent)?;
    request.options.dry_run = dry_run;
    Ok(options)
}
