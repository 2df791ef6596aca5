//! The refusals that come from routing, before any resource is involved.

use coracle_object::{Status, Value};
use coracle_release::Gate;

use crate::call::Call;
use crate::response::{self, Response};

fn routing(code: u16, reason: &str, message: &str) -> Status {
    let mut status = Status::new(code, reason, message);
    status.details = Value::empty_map();
    status
}

pub(crate) fn no_such_resource() -> Status {
    routing(404, "NotFound", "the server could not find the requested resource")
}

pub(crate) fn wrong_method() -> Status {
    routing(405, "MethodNotAllowed", "the server does not allow this method on the requested resource")
}

pub(crate) fn unknown_patch_type() -> Status {
    routing(415, "UnsupportedMediaType", "415: Unsupported Media Type")
}

pub(crate) fn no_representation() -> Status {
    let available = "application/json, application/yaml, application/vnd.kubernetes.protobuf";
    routing(406, "NotAcceptable", &format!("406: Not Acceptable\n\nAvailable representations: {available}"))
}

pub(crate) fn only_accepted(media_types: &str) -> Status {
    Status::new(406, "NotAcceptable", format!("only the following media types are accepted: {media_types}"))
}

pub(crate) fn unknown_format(media_types: &str) -> Status {
    let message =
        format!("the body of the request was in an unknown format - accepted media types include: {media_types}");
    Status::new(415, "UnsupportedMediaType", message)
}

/// For a path that no API group claims.
pub(crate) fn unknown_path(call: &Call) -> Result<Response, Status> {
    match call.server.api.release().has(Gate::StatusForUnknownPaths) {
        true => Err(no_such_resource()),
        false => Ok(response::no_such_page()),
    }
}
