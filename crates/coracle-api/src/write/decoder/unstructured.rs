//! Decoding a custom resource.

use coracle_object::{Status, Value};
use coracle_schema::Shape;

use super::{Decoder, Form, wrong_version};
use crate::write::has_same_content;
use crate::{Body, Resource};

pub(crate) struct Unstructured;

impl Decoder for Unstructured {
    fn blank(&self, _: &Shape) -> Value {
        Value::empty_map()
    }

    /// Today's schema may differ from the one that it was stored under.
    fn is_decoded(&self, _: &Form, _: &Value) -> bool {
        false
    }

    fn check_stated_type(&self, form: &Form, body: &Value) -> Result<(), Status> {
        if body["kind"].is_zero() {
            return Err(Status::bad_request(format!(
                "the object provided is unrecognized (must be of type {}): Object 'Kind' is missing in '{body}'",
                form.kind
            )));
        }
        if body["apiVersion"] != *form.api_version && form.stated_type(body).1 == form.kind {
            return Err(wrong_version(form, body));
        }
        Ok(())
    }

    /// Validation reports it.
    fn check_other_type(&self, _: &Form, _: &str, _: &str) -> Result<(), String> {
        Ok(())
    }

    fn keeps_empty_managed_fields(&self) -> bool {
        false
    }

    fn fill_applied(&self, form: &Form, _: &Body, merged: &mut Value, live: &Value) -> Result<(), String> {
        // What apply leaves as it is does not get the defaults of the request's version.
        if has_same_content(merged, live) {
            return Ok(());
        }
        form.rules.decode_applied(form.shape, merged, live).map_err(|error| error.to_string())
    }

    fn fill_mutated(&self, _: &Form, version: &Resource, patched: &mut Value, shown: &Value) -> Result<(), Status> {
        ["apiVersion", "kind"].into_iter().for_each(|key| patched.set_default(key, &shown[key]));
        version.scheme.default_mutated(patched).map_err(Status::internal)
    }

    fn print(&self, _: &Shape, object: &Value) -> String {
        object.to_string()
    }
}
