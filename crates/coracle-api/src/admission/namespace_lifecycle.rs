//! NamespaceLifecycle: objects need a namespace that exists and is not on its way out.

use coracle_object::resources::NAMESPACES;
use coracle_object::{Cause, Status, Value};
use coracle_ownership::IMMORTAL_NAMESPACES;
use coracle_release::Gate;

use super::{Attempt, Mutate, Operation, Plugin, Validate, Verdict};
use crate::Request;

pub(super) static PLUGIN: Plugin = Plugin {
    name: "NamespaceLifecycle",
    handles: |attempt| attempt.operation != Operation::Connect,
    mutate: Mutate::Now(admit),
    validate: Validate::Nothing,
};

fn admit(attempt: &Attempt, object: &mut Value) -> Verdict {
    let request = attempt.request;
    if attempt.operation == Operation::Delete {
        let is_immortal = attempt.is_about("namespaces") && IMMORTAL_NAMESPACES.contains(&request.name.as_str());
        return if is_immortal { Err(attempt.forbid(object, "this namespace may not be deleted")) } else { Ok(()) };
    }
    if attempt.operation == Operation::Update && attempt.api.release().has(Gate::UpdatesOutliveNamespace) {
        return Ok(());
    }
    // An access review must not tell whether a namespace exists.
    if request.namespace.is_empty() || attempt.is_about("localsubjectaccessreviews.authorization.k8s.io") {
        return Ok(());
    }
    let name = &request.namespace;
    let namespace = attempt.api.stored(&NAMESPACES, "", name).ok_or_else(|| Status::not_found(&NAMESPACES, name))?;
    // Webhooks may take long, so a create looks at it again as it commits.
    request.admitted_namespace.get_or_init(|| namespace.meta().uid().into());
    if attempt.operation != Operation::Create || namespace.value.at("status.phase") != "Terminating" {
        return Ok(());
    }
    Err(namespace_is_terminating(request, object))
}

pub(crate) fn namespace_is_terminating(request: &Request, object: &Value) -> Status {
    let name = &request.namespace;
    let refusal = request
        .forbid(object, format!("unable to create new content in namespace {name} because it is being terminated"));
    refusal.with_cause(Cause {
        reason: "NamespaceTerminating".into(),
        message: format!("namespace {name} is being terminated"),
        field: "metadata.namespace".into(),
    })
}
