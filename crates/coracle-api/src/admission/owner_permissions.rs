//! OwnerReferencesPermissionEnforcement: an owner reference must not do what its writer may not.
//! It can get an object deleted, and `blockOwnerDeletion` holds the owner as a finalizer would.

use coracle_auth::{Access, Target};
use coracle_object::Value;
use rustc_hash::FxHashSet;

use super::{Attempt, Mutate, Operation, Plugin, Validate, Verdict};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "OwnerReferencesPermissionEnforcement",
    handles: |attempt| matches!(attempt.operation, Operation::Create | Operation::Update),
    mutate: Mutate::Nothing,
    validate: Validate::Now(check),
};

fn check(attempt: &Attempt, object: &Value) -> Verdict {
    let (api, request) = (attempt.api, attempt.request);
    if object.at("metadata.ownerReferences").items() == attempt.old.at("metadata.ownerReferences").items() {
        return Ok(());
    }
    let permit = |verb, target| {
        let access = Access { user: &request.user, verb, path: None, target };
        let decision = api.authorizer.authorize_selecting(&access, None);
        api.authorizer.tally.add(&access, decision.allowed);
        if decision.allowed { Ok(()) } else { Err(format!("{}, <nil>", decision.reason)) }
    };
    if attempt.operation == Operation::Update {
        let refuse =
            |why| attempt.forbid(object, format!("cannot set an ownerRef on a resource you can't delete: {why}"));
        permit("delete", request.target()).map_err(refuse)?;
    }
    let blocked: FxHashSet<_> =
        attempt.old.meta().owners().filter(|owner| owner.blocks_owner_deletion()).map(|owner| owner.uid()).collect();
    let catalog = api.catalog();
    for owner in object.meta().owners().filter(|owner| owner.blocks_owner_deletion() && !blocked.contains(owner.uid()))
    {
        let (api_version, kind) = (owner.api_version(), owner.kind());
        let Some(resource) =
            catalog.resources().iter().find(|known| known.api_version == api_version && known.info.kind == kind)
        else {
            return Err(attempt.forbid(object, format!(
                "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion {api_version} Kind {kind}: \
                 no matches for kind {kind:?} in version {api_version:?}"
            )));
        };
        let (info, name) = (&resource.info, owner.name());
        let namespace = if info.namespaced { request.namespace.as_str() } else { "" };
        let target = Target {
            group: &info.group,
            version: &info.version,
            resource: &info.plural,
            subresource: "finalizers",
            namespace,
            name,
        };
        permit("update", target).map_err(|why| {
            let what =
                "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on";
            attempt.forbid(object, format!("{what}: {why}"))
        })?;
    }
    Ok(())
}
