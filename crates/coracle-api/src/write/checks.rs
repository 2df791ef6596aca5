//! The steps that a create and an update share, between decoding and the commit.

use coracle_kinds::Write;
use coracle_kinds::check::{Report, metadata};
use coracle_object::resources::NAMESPACES;
use coracle_object::{FieldError, List, Status, Value, split_api_version};

use coracle_schema::{Stage, normalize_at};
use rustc_hash::FxHashSet;

use crate::{Api, Request};

/// Gives the object the request's namespace, unless it names another.
pub(super) fn place(object: &mut Value, request: &Request) -> Result<(), Status> {
    let own = object.meta().namespace();
    if !own.is_empty() && !request.namespace.is_empty() && own != request.namespace {
        let problem = "the namespace of the provided object does not match the namespace sent on the request";
        return Err(Status::bad_request(problem));
    }
    object.set_at("metadata.namespace", Some(&request.namespace).filter(|namespace| !namespace.is_empty()));
    Ok(())
}

/// As [`place`], for a URL that names the object.
pub(super) fn identify(object: &mut Value, request: &Request) -> Result<(), Status> {
    place(object, request)?;
    match (object.meta().name(), &request.name) {
        (own, asked) if own == asked.as_str() => Ok(()),
        ("", asked) => Err(Status::bad_request(format!(
            "the name of the object ({asked} based on URL) was undeterminable: name must be provided"
        ))),
        (own, asked) => Err(Status::bad_request(format!(
            "the name of the object ({own}) does not match the name on the URL ({asked})"
        ))),
    }
}

/// Drops owner references that repeat an earlier one exactly.
pub(super) fn merge_repeated_owners(object: &mut Value, request: &Request, after_admission: bool) {
    let references = object.at("metadata.ownerReferences").items();
    if references.len() < 2 {
        return;
    }
    let (mut seen, mut repeated) = (FxHashSet::default(), Vec::new());
    let is_new = |reference: &&Value| {
        let is_new = seen.insert(reference.to_string());
        repeated.extend((!is_new).then(|| reference["uid"].to_str()));
        is_new
    };
    let kept: List = references.iter().filter(is_new).collect();
    if !repeated.is_empty() {
        let when = if after_admission { " after mutating admission happens" } else { "" };
        request.warn(format!(
            ".metadata.ownerReferences contains duplicate entries{when}; API server dedups owner references in 1.20+, \
             and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {}",
            repeated.join(", ")
        ));
        object.set_at("metadata.ownerReferences", kept);
    }
}

impl Api {
    /// The resource's `prepare` and validation. `old` is null on create, and `trusted` is a normal value or null.
    /// Returns the object as it was when last normalised.
    pub(super) fn prepare_and_validate(
        &self,
        request: &Request,
        object: &mut Value,
        old: &Value,
        trusted: &Value,
    ) -> Result<Value, Status> {
        let resource = &request.resource;
        let namespace =
            || self.stored(&NAMESPACES, "", &request.namespace).map(|it| it.value.clone()).unwrap_or_default();
        let write = Write {
            old,
            subresource: if request.subresource == "scale" || old.is_null() { "" } else { &request.subresource },
            api_version: &resource.api_version,
            shape: &resource.hook_shape,
            namespaced: resource.info.namespaced,
            namespace: &namespace,
            user: &request.user,
            now: self.now(),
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
        if !resource.is_custom {
            let stage = if request.has_empties() { Stage::Decoded } else { Stage::Stored };
            normalize_at(stage, write.shape, object, trusted).map_err(Status::internal)?;
        }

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
        Ok(normal)
    }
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
    let report = Report::new(write.shape, write.namespaced);
    let root = report.root(object, write.old);
    metadata::universal(root);

    if !write.is_create() {
        metadata::update(root);
    }
    report.finish().errors
}
