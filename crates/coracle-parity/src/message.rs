//! A request and its reply.

use coracle_object::{Value, json};
use ureq::http::HeaderMap;

use crate::path::map_entries;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// With its query, already escaped.
    pub path: String,
    /// An empty value leaves a header out.
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    /// Leaves out the kubeconfig's credentials.
    pub anonymous: bool,
}

impl Request {
    pub fn new(method: &str, path: impl Into<String>) -> Request {
        Request { method: method.to_owned(), path: path.into(), ..Request::default() }
    }

    pub fn json(self, body: &Value) -> Request {
        let media_type = if self.method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        Request { body: Some(json::to_vec(body)), ..self }.header("Content-Type", media_type)
    }

    /// Replaces any earlier header of this name.
    pub fn header(mut self, name: &str, value: &str) -> Request {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub code: u16,
    /// Parsed if it is JSON, and otherwise a string.
    pub body: Value,
    pub(crate) headers: HeaderMap,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// Without the ways in which 1.17 and 1.34 differ on every request, whatever its API version.
    pub(crate) fn in_any_release(mut self) -> Reply {
        self.headers.remove("Warning");
        let is_obsolete =
            |key: &str, value: &Value| key == "selfLink" || (key == "creationTimestamp" && value.is_null());
        self.body = map_entries(&self.body, &|key, value| (!is_obsolete(key, &value)).then_some(value));
        self
    }

    pub fn header(&self, name: &str) -> Vec<String> {
        self.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect()
    }

    /// The text of each `Warning` header.
    pub fn warnings(&self) -> Vec<String> {
        let unquote = |header: String| match header.strip_prefix("299 - ").map(|text| json::from_slice(text.as_bytes()))
        {
            Some(Ok(Value::String(text))) => text.to_string(),
            _ => header,
        };
        self.header("Warning").into_iter().map(unquote).collect()
    }
}
