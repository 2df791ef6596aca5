//! The JSON body of a control's request, as a struct.

use std::time::Duration;

use coracle_http::ControlRequest;
use coracle_object::{Status, json, span};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// No body at all reads as the default.
pub(super) fn read<T: DeserializeOwned + Default>(request: &ControlRequest) -> Result<T, Status> {
    let read = serde_json::from_slice::<Option<T>>(&json::to_vec(&request.body));
    read.map(Option::unwrap_or_default).map_err(|error| Status::bad_request(format!("cannot use the body: {error}")))
}

/// A length of time, such as `"1h30m"`.
#[derive(Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub(super) struct Span(pub Duration);

impl TryFrom<serde_json::Value> for Span {
    type Error = String;

    /// A bare number is the likely mistake, and gets the advice that a text without a unit does.
    fn try_from(given: serde_json::Value) -> Result<Span, String> {
        given.as_str().map_or_else(|| span::parse(&given.to_string()), span::parse).map(Span)
    }
}
