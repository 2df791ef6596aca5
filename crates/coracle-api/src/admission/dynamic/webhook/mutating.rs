//! Mutating webhooks: one after another, and some of them twice.

use coracle_object::{Status, Value};
use coracle_patch::explained_json_patch;

use super::{Call, Subject};
use crate::admission::dynamic::Reinvocation;
use crate::admission::{Attempt, Verdict};
use crate::write::Form;

/// In the second round, only those are called that ask for it and have not seen the object as it is now.
pub(in crate::admission::dynamic) async fn mutate(
    attempt: &Attempt<'_>,
    object: &mut Value,
    state: &mut Reinvocation,
) -> Verdict {
    let configurations = attempt.api.dynamic_admission.mutating.current();
    let hooks: Vec<_> = configurations.iter().flat_map(|it| it.compiled.iter().map(|hook| (&it.name, hook))).collect();
    if state.is_second_round && *object != state.after_webhooks {
        state.changes += 1;
    }
    let (unpatched, mut patched_in) = (object.clone(), None);
    for (index, (configuration, hook)) in hooks.into_iter().enumerate() {
        let names = [configuration.clone(), hook.source["name"].to_str()];
        let is_outdated = |(own, seen): &(_, usize)| *own == names && *seen < state.changes;
        if state.is_second_round && !state.webhooks.iter().any(is_outdated) {
            continue;
        }
        let Some(call) = hook.prepare(Subject { attempt, object }).await? else { continue };
        let place = format!("round_{}_index_{index}", u8::from(state.is_second_round));
        let outcome = async {
            let operations = call.make(true, place.clone()).await?;
            Ok::<_, Status>((patched(&call, &operations, object).await?, operations))
        };
        let outcome = outcome.await;
        annotate(&call, configuration, &place, outcome.as_ref().ok());
        if let (Some(patched), _) = outcome? {
            patched_in = Some(call.shown.object["apiVersion"].to_str());
            state.replace(attempt.request, object, patched)?;
        }
        if hook.source["reinvocationPolicy"] == "IfNeeded" {
            state.webhooks.push((names, state.changes));
        }
    }
    if let Some(api_version) = patched_in {
        attempt.request.resource.rules.convert_onto(&api_version, object, &unpatched);
    }
    state.after_webhooks = object.clone();
    Ok(())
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
