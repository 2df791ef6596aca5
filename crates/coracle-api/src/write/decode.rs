//! From what a request sent to a normal and defaulted object.

use coracle_object::text::go_value;
use coracle_object::{FieldError, Status, Value, split_api_version};
use coracle_patch::{json_patch, merge_patch, strategic_patch, type_mismatch};

use super::Form;
use super::metadata::{clear_system_fields, merge_repeated_owners, place};
use crate::Body;

#[derive(Clone, Debug)]
pub enum Patch {
    Json(Body),
    Merge(Body),
    Strategic(Body),
    Apply { configuration: Body, force: bool },
}

impl Patch {
    pub fn body(&self) -> &Body {
        let (Patch::Json(body)
        | Patch::Merge(body)
        | Patch::Strategic(body)
        | Patch::Apply { configuration: body, .. }) = self;
        body
    }
}

#[derive(Clone, Copy)]
pub(super) enum Sent<'a> {
    /// The body of a POST.
    New(&'a Body),
    /// The body of a PUT, which has been through [`Form::decode`].
    Replacement(&'a Value),
    Patch(&'a Patch),
}

pub(super) enum Decoded<'a> {
    Object(Value),
    /// An apply has no object until the field manager has merged it. See [`decode_applied`].
    Apply {
        configuration: &'a Body,
        force: bool,
    },
}

/// `live` is null on create.
pub(super) fn decode<'a>(form: &Form, sent: Sent<'a>, live: &Value) -> Result<Decoded<'a>, Status> {
    let object = match sent {
        Sent::New(body) => {
            let mut object = form.decode(body, Value::null())?;
            place(&mut object, form.request)?;
            clear_system_fields(&mut object);
            merge_repeated_owners(&mut object, form.request, false);
            object
        }
        Sent::Replacement(object) => {
            // It may have been decoded apart from the live object, and sharing is what later steps skip by.
            let mut object = object.clone();
            object.share_with(live);
            object
        }
        Sent::Patch(patch @ Patch::Json(body)) => decode_patched(form, patch, json_patch(live, &body.value)?, live)?,
        Sent::Patch(patch @ Patch::Merge(body)) => decode_patched(form, patch, merge_patch(live, &body.value), live)?,
        Sent::Patch(patch @ Patch::Strategic(body)) => {
            decode_patched(form, patch, strategic_patch(form.shape, live, &body.value)?, live)?
        }
        Sent::Patch(Patch::Apply { configuration, force }) => {
            return Ok(Decoded::Apply { configuration, force: *force });
        }
    };
    Ok(Decoded::Object(object))
}

fn decode_patched(form: &Form, patch: &Patch, patched: Value, live: &Value) -> Result<Value, Status> {
    let body = patch.body();
    let refuse = |why: String| {
        let (shown, why) = match patch {
            Patch::Strategic(_) => (go_value(&body.value), type_mismatch(form.shape, &patched).unwrap_or(why)),
            _ => (form.decoder.print(form.shape, &patched), why),
        };
        Status::invalid("", "", "", &[FieldError::invalid("patch", shown, why)])
    };
    let mut object = patched.clone();
    form.check_type(&mut object).map_err(refuse)?;
    object.share_with(live);
    let unknown = form.fill_sent(body, &mut object, live).map_err(refuse)?;
    body.report(&unknown, form.request).map_err(refuse)?;
    Ok(object)
}

/// Normalises and defaults what an apply has merged.
pub(super) fn decode_applied(
    form: &Form,
    configuration: &Body,
    merged: &mut Value,
    live: &Value,
) -> Result<(), Status> {
    let filled = form.decoder.fill_applied(form, configuration, merged, live);
    filled.map_err(|why| unfit(form, &configuration.value, why))?;
    configuration.report_applied(form.request)
}

/// The refusal of a configuration that merged, and whose result does not decode.
fn unfit(form: &Form, configuration: &Value, why: String) -> Status {
    let ((group, version), meta) = (split_api_version(&form.api_version), configuration.meta());
    let kind = format!("{group}/{version}, Kind={}", form.kind);
    let why = type_mismatch(form.shape, configuration).unwrap_or(why);
    let stage = if why.starts_with("illegal base64") { "error decoding from json: " } else { "" };
    Status::unexplained(format!(
        "failed to convert new object ({}/{}; {kind}) to proper version: \
         unable to convert unstructured object to {kind}: {stage}{why}",
        meta.namespace(),
        meta.name()
    ))
}
