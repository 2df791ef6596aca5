//! The checks of an object's metadata against the request that brings it.

use coracle_object::text::quote;
use coracle_object::{List, Status, Value};
use rustc_hash::FxHashSet;

use crate::Request;

/// Gives the object the request's namespace, unless it names another.
pub(crate) fn place(object: &mut Value, request: &Request) -> Result<(), Status> {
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

pub(crate) fn clear_system_fields(object: &mut Value) {
    object.edit("metadata", |metadata| {
        for name in ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"] {
            metadata.remove(name);
        }
    });
}

/// The UID in a PUT or a Binding is a precondition.
pub(crate) fn check_uid(request: &Request, uid: &str, live_uid: &str) -> Result<(), Status> {
    if uid.is_empty() || uid == live_uid {
        return Ok(());
    }
    let prefix = if request.options.dry_run { "" } else { "/registry" };
    let why = format!(
        "StorageError: invalid object, Code: 4, Key: {prefix}/{}/{}, ResourceVersion: 0, AdditionalErrorMsg: \
         Precondition failed: UID in precondition: {uid}, UID in object meta: {live_uid}",
        request.resource.info.plural,
        request.key()
    );
    Err(Status::conflict(&request.resource.name, &request.name, why))
}

/// 0 for none.
pub(super) fn sent_version(object: &Value) -> Result<u64, Status> {
    let sent = object.meta().resource_version();
    let unreadable = |_| Status::unexplained(format!("strconv.ParseUint: parsing {}: invalid syntax", quote(sent)));
    if sent.is_empty() { Ok(0) } else { sent.parse().map_err(unreadable) }
}
