//! What a volume or a claim gets on creation, and when a claim may grow.

use coracle_kinds::check::resources::amount;
use coracle_kinds::storage::{class_of, default_class};
use coracle_object::Value;
use coracle_object::resources::STORAGE_CLASSES;
use coracle_ownership::protection;

use super::{Attempt, Mutate, Operation, Plugin, Validate, Verdict};

const CLAIMS: &str = "persistentvolumeclaims";

const PROTECTED: [(&str, &str); 3] = [
    (CLAIMS, protection::CLAIM_FINALIZER),
    ("persistentvolumes", protection::VOLUME_FINALIZER),
    ("volumeattributesclasses.storage.k8s.io", protection::ATTRIBUTES_FINALIZER),
];

pub(super) static DEFAULT_CLASS: Plugin = Plugin {
    name: "DefaultStorageClass",
    handles: |attempt| attempt.creates(CLAIMS),
    mutate: Mutate::Now(name_the_default_class),
    validate: Validate::Nothing,
};

pub(super) static IN_USE_PROTECTION: Plugin = Plugin {
    name: "StorageObjectInUseProtection",
    handles: |attempt| protecting_finalizer(attempt).is_some(),
    mutate: Mutate::Now(protect),
    validate: Validate::Nothing,
};

pub(super) static RESIZE: Plugin = Plugin {
    name: "PersistentVolumeClaimResize",
    handles: |attempt| attempt.operation == Operation::Update && attempt.is_about(CLAIMS),
    mutate: Mutate::Nothing,
    validate: Validate::Now(may_grow),
};

fn name_the_default_class(attempt: &Attempt, claim: &mut Value) -> Verdict {
    if class_of(claim).is_none() {
        let classes = attempt.api.store.collection(&STORAGE_CLASSES).all("");
        let default = default_class(classes.iter().map(|class| &class.value));
        claim.set_at("spec.storageClassName", default.map(|class| class.meta().name()));
    }
    Ok(())
}

fn protecting_finalizer(attempt: &Attempt) -> Option<&'static str> {
    PROTECTED.into_iter().find(|(resource, _)| attempt.creates(resource)).map(|(_, finalizer)| finalizer)
}

fn protect(attempt: &Attempt, object: &mut Value) -> Verdict {
    if let Some(finalizer) = protecting_finalizer(attempt).filter(|finalizer| !object.meta().has_finalizer(finalizer)) {
        object.at_mut("metadata.finalizers").items_mut().push(finalizer.into());
    }
    Ok(())
}

fn may_grow(attempt: &Attempt, claim: &Value) -> Verdict {
    let [before, after] = [attempt.old, claim].map(|claim| amount(claim.at("spec.resources.requests.storage")));
    if after <= before {
        return Ok(());
    } else if attempt.old.at("status.phase") != "Bound" {
        return Err(attempt.forbid(claim, "Only bound persistent volume claims can be expanded"));
    }
    let name = class_of(claim).filter(|name| class_of(attempt.old) == Some(name));
    match name.and_then(|name| attempt.api.stored(&STORAGE_CLASSES, "", name)) {
        Some(class) if class.value["allowVolumeExpansion"].bool() => Ok(()),
        _ => Err(attempt.forbid(
            claim,
            "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize",
        )),
    }
}
