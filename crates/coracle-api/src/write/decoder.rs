//! Where decoding differs between a Go type and a custom resource, which upstream calls typed and unstructured.

mod typed;
mod unstructured;

use coracle_object::{Status, Value};
use coracle_schema::Shape;

pub(crate) use self::typed::Typed;
pub(crate) use self::unstructured::Unstructured;
use super::Form;
use crate::{Body, Resource};

pub(crate) trait Decoder: Sync {
    /// An object in which nothing is set.
    fn blank(&self, shape: &Shape) -> Value;

    /// Whether a stored object is as decoding would leave it, so that the parts which a body shares with it are too.
    fn is_decoded(&self, form: &Form, stored: &Value) -> bool;

    /// Refuses the body of a POST or PUT for the type that it states, or fails to.
    fn check_stated_type(&self, form: &Form, body: &Value) -> Result<(), Status>;

    /// Why an object of another type than the form's cannot be decoded, if it cannot.
    fn check_other_type(&self, form: &Form, api_version: &str, kind: &str) -> Result<(), String>;

    /// Whether an empty list of managedFields lasts through decoding, and so clears them.
    fn keeps_empty_managed_fields(&self) -> bool;

    /// Normalises and defaults what an apply of `configuration` has made of `live`.
    fn fill_applied(&self, form: &Form, configuration: &Body, merged: &mut Value, live: &Value) -> Result<(), String>;

    /// Normalises and defaults what a webhook has made of `shown`, which it saw in `version`.
    fn fill_mutated(&self, form: &Form, version: &Resource, patched: &mut Value, shown: &Value) -> Result<(), Status>;

    /// An object as a refusal quotes it.
    fn print(&self, shape: &Shape, object: &Value) -> String;
}

fn wrong_version(form: &Form, body: &Value) -> Status {
    Status::bad_request(format!(
        "the API version in the data ({}) does not match the expected API version ({})",
        body["apiVersion"].str(),
        form.api_version
    ))
}
