//! Mutating webhooks: one after another, and some of them twice.

use coracle_object::{Status, Value};
use coracle_patch::{check_managed_fields, explained_json_patch};
use coracle_schema::Stage;

use super::{Call, Hook, Subject};
use crate::admission::dynamic::MUTATING_WEBHOOKS;
use crate::admission::{Attempt, Verdict};
use crate::write::Form;

/// Where a webhook with `reinvocationPolicy: IfNeeded` stands.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    NotWatching,
    /// It has seen the object as it is now.
    Current,
    Outdated,
}

pub(in crate::admission::dynamic) async fn mutate(attempt: &Attempt<'_>, object: &mut Value) -> Verdict {
    let configurations = attempt.api.dynamic_admission.mutating.current();
    let hooks: Vec<_> =
        configurations.iter().flat_map(|it| it.compiled.iter().map(|hook| (it.name.as_str(), hook))).collect();
    let (mut standings, sent) = (vec![Standing::NotWatching; hooks.len()], object.clone());
    if !round(attempt, object, &hooks, &mut standings, true).await? {
        return Ok(());
    }
    // The built-in plugins get to see what the webhooks added, such as a container that needs a token.
    let before = object.clone();
    attempt.mutate_without(Some(&MUTATING_WEBHOOKS), object).await?;
    if *object != before {
        outdate(&mut standings);
    }
    round(attempt, object, &hooks, &mut standings, false).await?;

    if let Err(problem) = check_managed_fields(object.at("metadata.managedFields")) {
        object.set_at("metadata.managedFields", sent.at("metadata.managedFields"));
        attempt.request.warn(format!(
            ".metadata.managedFields was in an invalid state after admission; this could be caused by an outdated \
             mutating admission controller; please fix your requests: {problem}"
        ));
    }
    Ok(())
}

/// Whether any webhook changed the object.
async fn round(
    attempt: &Attempt<'_>,
    object: &mut Value,
    hooks: &[(&str, &Hook)],
    standings: &mut [Standing],
    first: bool,
) -> Result<bool, Status> {
    let (unpatched, mut patched_in, mut changed) = (object.clone(), None, false);
    for (index, (configuration, hook)) in hooks.iter().enumerate() {
        if !first && standings[index] != Standing::Outdated {
            continue;
        }
        let Some(call) = hook.prepare(Subject { attempt, object }).await? else { continue };
        let place = format!("round_{}_index_{index}", u8::from(!first));
        let outcome = async {
            let operations = call.make(true, place.clone()).await?;
            Ok::<_, Status>((patched(&call, &operations, object).await?, operations))
        };
        let outcome = outcome.await;
        annotate(&call, configuration, &place, outcome.as_ref().ok());
        if let (Some(patched), _) = outcome? {
            // Any patch loses the empty lists that the webhook was not shown, which is no change.
            let [before, after] = [&*object, &patched].map(|it| attempt.request.at_stage(Stage::Stored, it.clone()));
            if before? != after? {
                changed = true;
                outdate(standings);
            }
            patched_in = Some(call.shown.object["apiVersion"].to_str());
            *object = patched;
        }
        if hook.source["reinvocationPolicy"] == "IfNeeded" {
            standings[index] = Standing::Current;
        }
    }
    if let Some(api_version) = patched_in {
        attempt.request.resource.rules.convert_onto(&api_version, object, &unpatched);
    }
    Ok(changed)
}

/// `outcome` is the object if the webhook changed it, and the patch.
fn annotate(call: &Call, configuration: &str, place: &str, outcome: Option<&(Option<Value>, Value)>) {
    let Some(audit) = &call.attempt.request.audit else { return };
    let names = format!(r#""configuration":{},"webhook":{}"#, Value::from(configuration), call.hook.source["name"]);
    let mutated = outcome.is_some_and(|(patched, _)| patched.is_some());
    audit.add(
        format_args!("mutation.webhook.admission.k8s.io/{place}"),
        format_args!(r#"{{{names},"mutated":{mutated}}}"#),
    );
    if let Some((_, patch)) = outcome.filter(|(_, patch)| patch.is_set() && audit.may_hold_bodies) {
        let value = format!(r#"{{{names},"patch":{patch},"patchType":"JSONPatch"}}"#);
        audit.add(format_args!("patch.webhook.admission.k8s.io/{place}"), value);
    }
}

fn outdate(standings: &mut [Standing]) {
    standings
        .iter_mut()
        .filter(|standing| **standing == Standing::Current)
        .for_each(|standing| *standing = Standing::Outdated);
}

/// The object as the webhook wants it, in the version that it came in; none if that is how it is.
async fn patched(call: &Call<'_>, operations: &Value, object: &Value) -> Result<Option<Value>, Status> {
    let (shown, request) = (&call.shown.object, call.attempt.request);
    if operations.is_null() {
        return Ok(None);
    }
    if object.is_null() {
        let problem = "attempted to modify the object, which is not supported for this operation";
        return Err(Status::internal(format!("admission webhook {} {problem}", call.hook.name())));
    }
    let mut patched = explained_json_patch(shown, operations).map_err(Status::internal)?;
    let form = Form::of(request)?;
    form.decoder.fill_mutated(&form, &call.version, &mut patched, shown)?;
    let is_converted =
        request.resource.scheme.quirks().round_trip_may_change && shown["apiVersion"] != object["apiVersion"];
    if patched == *shown && (operations.is_zero() || !(request.has_empties() || is_converted)) {
        return Ok(None);
    }
    request.resource.convert_unpruned(patched, object["apiVersion"].str()).await.map(Some)
}
