//! NamespaceAutoProvision makes a missing namespace, and NamespaceExists refuses to write in one.

use coracle_object::resources::NAMESPACES;
use coracle_object::{Status, Value, value};

use super::{Attempt, Mutate, Operation, Plugin, Validate, Verdict};

pub(super) static AUTO_PROVISION: Plugin = Plugin {
    name: "NamespaceAutoProvision",
    handles: |attempt| attempt.operation == Operation::Create && !attempt.request.options.dry_run && lacks_one(attempt),
    mutate: Mutate::Later(|attempt, object| Box::pin(provision(attempt, object))),
    validate: Validate::Nothing,
};

pub(super) static EXISTS: Plugin = Plugin {
    name: "NamespaceExists",
    handles: |attempt| attempt.operation != Operation::Connect && lacks_one(attempt),
    mutate: Mutate::Nothing,
    validate: Validate::Now(|attempt, _| Err(Status::not_found(&NAMESPACES, &attempt.request.namespace))),
};

fn lacks_one(attempt: &Attempt) -> bool {
    let name = &attempt.request.namespace;
    !name.is_empty() && attempt.api.stored(&NAMESPACES, "", name).is_none()
}

async fn provision(attempt: &Attempt<'_>, object: &Value) -> Verdict {
    let namespace = value!({ "metadata": { "name": &attempt.request.namespace } });
    let request = attempt.api.own_request(&NAMESPACES, "", "")?;
    match attempt.api.create(&request, namespace).await {
        Err(refusal) if !refusal.is_already_exists() => Err(attempt.forbid(object, refusal)),
        _ => Ok(()),
    }
}
