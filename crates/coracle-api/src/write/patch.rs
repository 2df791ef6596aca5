//! The four kinds of patch, applied to a live object.

use coracle_object::text::go_value;
use coracle_object::{FieldError, Status, Value, split_api_version};
use coracle_patch::{json_patch, merge_patch, strategic_patch, type_mismatch};
use coracle_schema::tagged_json;

use super::Form;
use super::tracking::has_same_content;
use crate::{Api, Body};

#[derive(Clone, Debug)]
pub enum Patch {
    Json(Body),
    Merge(Body),
    Strategic(Body),
    Apply { configuration: Body, force: bool },
}

impl Api {
    /// The patched object, decoded and tracked. `live` is null only for an apply.
    pub(super) async fn patched(&self, form: &Form<'_>, patch: &Patch, live: &Value) -> Result<Value, Status> {
        let (body, patched) = match patch {
            Patch::Json(body) => (body, json_patch(live, &body.value)?),
            Patch::Merge(body) => (body, merge_patch(live, &body.value)),
            Patch::Strategic(body) => (body, strategic_patch(form.shape, live, &body.value)?),
            Patch::Apply { configuration, force } => {
                let mut merged = self.merge_applied(form, live, &configuration.value, *force).await?;
                // A custom resource that apply leaves as it is does not get the defaults of the request's version.
                if !form.is_custom() || !has_same_content(&merged, live) {
                    form.fill_applied(configuration, &mut merged, live)
                        .map_err(|why| unfit(form, &configuration.value, why))?;
                }
                configuration.report_applied(form.request)?;
                return Ok(merged);
            }
        };
        let refuse = |why: String| {
            let (shown, why) = match patch {
                Patch::Strategic(body) => (go_value(&body.value), type_mismatch(form.shape, &patched).unwrap_or(why)),
                _ if form.is_custom() => (patched.to_string(), why),
                _ => (tagged_json(form.shape, &patched), why),
            };
            Status::invalid("", "", "", &[FieldError::invalid("patch", shown, why)])
        };
        let mut object = patched.clone();
        form.check_type(&mut object).map_err(refuse)?;
        object.share_with(live);
        let unknown = form.fill_sent(body, &mut object, live).map_err(refuse)?;
        body.report(&unknown, form.request).map_err(refuse)?;
        self.track_sent(form, live, object).await
    }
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
