//! The kind's `prepare` and validation, and the checks of metadata that hold for every kind.

use coracle_kinds::Write;
use coracle_kinds::check::{Report, metadata};
use coracle_object::resources::NAMESPACES;
use coracle_object::time::Timestamp;
use coracle_object::{FieldError, Status, Value, split_api_version};
use coracle_patch::keep_times_if_unchanged;
use coracle_schema::Stage;
use coracle_store::Store;

use crate::Request;

/// `old` is null on create, and `trusted` is a normal value or null.
/// Returns the object as it was when last normalised.
pub(super) fn prepare_and_validate(
    store: &Store,
    now: Timestamp,
    request: &Request,
    object: &mut Value,
    old: &Value,
    trusted: &Value,
) -> Result<Value, Status> {
    let resource = &request.resource;
    let namespace = || store.get(&NAMESPACES, "", &request.namespace).map(|it| it.value.clone()).unwrap_or_default();
    let write = Write {
        old,
        release: &resource.release,
        subresource: if request.subresource == "scale" || old.is_null() { "" } else { &request.subresource },
        api_version: &resource.api_version,
        shape: &resource.hook_shape,
        namespaced: resource.info.namespaced,
        namespace: &namespace,
        user: &request.user,
        now,
        is_heard: request.hears_warnings,
    };
    let sent_entries = object.at("metadata.managedFields").clone();
    resource.rules.warn_as_sent(object, &write).into_iter().for_each(|warning| request.warn(warning));
    resource.rules.prepare(object, &write);
    // A part that starts over from the old object must not lose the record of this write.
    object.set_at("metadata.managedFields", sent_entries);
    if !write.is_create() {
        keep_system_fields(object, old);
    }
    let stage = if request.has_empties() { Stage::Decoded } else { Stage::Stored };
    resource.scheme.normalize_prepared(stage, object, trusted)?;

    let findings = resource.rules.validate(object, &write);
    let errors = match write.is_create() {
        true if !findings.errors.is_empty() => findings.errors,
        _ => [common_errors(object, &write), findings.errors].concat(),
    };
    if !errors.is_empty() {
        let group = split_api_version(&resource.hook_version).0;
        return Err(Status::invalid(group, object["kind"].str(), object.meta().name(), &errors));
    }
    findings.warnings.into_iter().for_each(|warning| request.warn(warning));
    let normal = object.clone();
    resource.rules.canonicalize(object);
    if !write.is_create() {
        keep_times_if_unchanged(old, object);
    }
    Ok(normal)
}

fn keep_system_fields(object: &mut Value, old: &Value) {
    let old = &old["metadata"];
    object.edit("metadata", |metadata| {
        metadata.set_default("uid", &old["uid"]);
        metadata.set_default("deletionGracePeriodSeconds", &old["deletionGracePeriodSeconds"]);
        for name in ["creationTimestamp", "deletionTimestamp"].into_iter().filter(|name| old[*name].is_set()) {
            metadata.set(name, &old[name]);
        }
    });
}

fn common_errors(object: &Value, write: &Write) -> Vec<FieldError> {
    let report = Report::of(write);
    let root = report.root(object, write.old);
    metadata::universal(root);

    if !write.is_create() {
        metadata::update(root);
    }
    report.finish().errors
}
