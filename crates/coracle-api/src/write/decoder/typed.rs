//! Decoding into a built-in type.

use coracle_object::text::quote;
use coracle_object::{Status, Value, split_api_version};
use coracle_schema::{Shape, kind_shape, tagged_json, zero};

use super::{Decoder, Form, wrong_version};
use crate::{Body, Resource};

pub(crate) struct Typed;

impl Decoder for Typed {
    fn blank(&self, shape: &Shape) -> Value {
        zero(shape)
    }

    fn is_decoded(&self, form: &Form, stored: &Value) -> bool {
        stored["kind"] == form.kind && stored["apiVersion"] == *form.api_version
    }

    fn check_stated_type(&self, form: &Form, body: &Value) -> Result<(), Status> {
        let (api_version, kind) = form.stated_type(body);
        let is_other_version = !body["apiVersion"].is_zero() && body["apiVersion"] != *form.api_version;
        if is_other_version && kind == form.kind && kind_shape(api_version, kind).is_some() {
            return Err(wrong_version(form, body));
        }
        Ok(())
    }

    fn check_other_type(&self, form: &Form, api_version: &str, kind: &str) -> Result<(), String> {
        if kind_shape(api_version, kind).is_none() {
            return Err(format!(
                "no kind {} is registered for version {} in scheme \"pkg/api/legacyscheme/scheme.go:30\"",
                quote(kind),
                quote(api_version)
            ));
        }
        let package = form.shape.as_struct().and_then(|own| own.name.split('.').next()).unwrap_or_default();
        let version = split_api_version(api_version).1;
        Err(format!("converting ({version}.{kind}) to ({package}.{}): unknown conversion", form.kind))
    }

    fn keeps_empty_managed_fields(&self) -> bool {
        true
    }

    fn fill_applied(&self, form: &Form, configuration: &Body, merged: &mut Value, live: &Value) -> Result<(), String> {
        if configuration.is_text {
            return form.fill(merged, live).map(drop);
        }
        form.rules.decode_applied(form.shape, merged, live).map_err(|error| error.to_string())
    }

    fn fill_mutated(&self, form: &Form, version: &Resource, patched: &mut Value, shown: &Value) -> Result<(), Status> {
        if shown["apiVersion"] == *form.api_version {
            form.check_type(patched).map_err(Status::internal)?;
            return form.fill(patched, shown).map(drop).map_err(Status::internal);
        }
        ["apiVersion", "kind"].into_iter().for_each(|key| patched.set(key, &shown[key]));
        version.rules.decode(&version.shape, patched, shown).map(drop).map_err(Status::internal)
    }

    fn print(&self, shape: &Shape, object: &Value) -> String {
        tagged_json(shape, object)
    }
}
