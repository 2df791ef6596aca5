//! A create, update, patch or delete of one object.

use bytes::Bytes;
use coracle_api::{DeleteOptions, RULES, Reply, Request};
use coracle_object::Status;
use coracle_store::Premise;
use http::header::USER_AGENT;
use hyper::body::Incoming;

use crate::call::Call;
use crate::faults::Saboteur;
use crate::{body, freshness};

pub(crate) async fn serve(
    call: &Call<'_>,
    request: &mut Request,
    verb: &str,
    body: Incoming,
    saboteur: Option<Saboteur<'_>>,
) -> Result<Reply, Status> {
    let agent = call.header(USER_AGENT).split('/').next().unwrap_or_default();
    request.agent = agent[..agent.floor_char_boundary(128)].replace('\t', "").into();
    if verb == "patch" {
        body::check_patch_type(call, request)?;
    }
    let received = body::read(call, body).await?;
    let Some(revision) = call.unverified_since else {
        return once(call, request, verb, &received.bytes, saboteur).await;
    };
    let premise = Premise::of_first_write(&RULES, revision);
    let outcome = premise.over(Box::pin(once(call, request, verb, &received.bytes, saboteur))).await;
    if premise.is_passed() || !freshness::was_behind(call, revision).await? {
        return outcome;
    }
    // Nothing was stored, so it can be done again from its authorization on.
    freshness::admit_again(call, request, verb)?;
    Box::pin(once(call, request, verb, &received.bytes, saboteur)).await
}

async fn once(
    call: &Call<'_>,
    request: &mut Request,
    verb: &str,
    body: &Bytes,
    saboteur: Option<Saboteur<'_>>,
) -> Result<Reply, Status> {
    let (api, query) = (&call.server.api, call.query);
    match verb {
        "delete" => {
            let options = delete_options(call, request, body.clone())?;
            api.delete(request, &options).await
        }
        "patch" => {
            request.options = query.write_options("PatchOptions", body::media_type(call) == body::APPLY)?;
            let patch = body::patch(call, body.clone())?;
            if let Some(audit) = &call.audit {
                audit.sent(|| Some(patch.body().value.clone()));
            }
            api.patch(request, &patch).await
        }
        _ => {
            request.options =
                query.write_options(if verb == "create" { "CreateOptions" } else { "UpdateOptions" }, false)?;
            let object = body::object(call, request, body.clone())?;
            if let Some(audit) = &call.audit {
                audit.sent_object(request, &object);
            }
            if let Some(saboteur) = saboteur {
                Box::pin(saboteur.before_creating(request, &object.value)).await?;
            }
            if verb == "create" { api.create(request, object).await } else { api.update(request, object).await }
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
