//! A request's body: parsed, but not yet known to fit its type.

use bytes::Bytes;
use coracle_object::text::quote;
use coracle_object::{Status, Value, json, yaml};

use crate::{FieldValidation, Request};

const MOST_PROBLEMS: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub value: Value,
    repeated_paths: Vec<String>,
    /// YAML's repeated keys, already worded.
    repeated_keys: Vec<String>,
    /// Kept to list problems in the order in which they were written.
    json_text: Bytes,
    /// JSON and YAML can say that a list is empty. Protobuf cannot, which is what upstream's controllers send.
    pub(super) is_text: bool,
}

impl From<Value> for Body {
    fn from(value: Value) -> Body {
        Body { value, ..Body::default() }
    }
}

impl Body {
    pub fn from_json(text: Bytes) -> Result<Body, json::JsonError> {
        let json::Parsed { value, duplicates } = json::parse(&text)?;
        Ok(Body { value, repeated_paths: duplicates, repeated_keys: Vec::new(), json_text: text, is_text: true })
    }

    pub fn from_yaml(text: &[u8]) -> Result<Body, yaml::YamlError> {
        let document = yaml::first_document(text)?;
        if let Some(line) = document.first_surrogate {
            return Err(yaml::YamlError { line, problem: "found invalid Unicode character escape code".into() });
        }
        Ok(Body { value: document.value, repeated_keys: document.duplicates, is_text: true, ..Body::default() })
    }

    pub(super) fn repeats_keys(&self) -> bool {
        !self.repeated_paths.is_empty() || !self.repeated_keys.is_empty()
    }

    /// `1.0` as `1`, for the bodies that upstream reads without their type and writes out again.
    pub fn with_whole_numbers(mut self) -> Body {
        fn round(value: &mut Value) {
            match value {
                Value::Float(number) => *value = Value::number(*number),
                Value::List(list) if !list.is_empty() => list.make_mut().iter_mut().for_each(round),
                Value::Map(map) => map.iter_mut().for_each(|(_, child)| round(child)),
                _ => {}
            }
        }
        round(&mut self.value);
        self
    }

    /// Warns of repeated and unknown fields, or returns what a strict request is refused for.
    pub(crate) fn report(&self, unknown: &[String], request: &Request) -> Result<(), String> {
        let mode = request.options.field_validation;
        if mode == Some(FieldValidation::Ignore) {
            return Ok(());
        }
        let unknown = unknown.iter().map(|path| ("unknown", path));
        let mut fields: Vec<_> = unknown.chain(self.repeated_paths.iter().map(|path| ("duplicate", path))).collect();
        if fields.len() > 1 {
            let places = json::key_places(&self.json_text);
            fields.sort_by_key(|(_, path)| places.get(*path).copied().unwrap_or(usize::MAX));
        }
        let fields = fields.iter().take(MOST_PROBLEMS).map(|(what, path)| format!("{what} field {}", quote(path)));
        if mode != Some(FieldValidation::Strict) {
            self.repeated_keys.iter().cloned().chain(fields).for_each(|problem| request.warn(problem));
            return Ok(());
        }
        let problems: Vec<_> = self.yaml_errors().into_iter().chain(fields).collect();
        if problems.is_empty() { Ok(()) } else { Err(format!("strict decoding error: {}", problems.join(", "))) }
    }

    /// As [`Body::report`], for an apply configuration.
    pub(crate) fn report_applied(&self, request: &Request) -> Result<(), Status> {
        self.report(&[], request).map_err(|_| {
            let errors = self.yaml_errors().unwrap_or_default();
            Status::bad_request(format!("error strict decoding YAML: error converting YAML to JSON: {errors}"))
        })
    }

    fn yaml_errors(&self) -> Option<String> {
        let keys = &self.repeated_keys;
        (!keys.is_empty()).then(|| format!("yaml: unmarshal errors:\n  {}", keys.join("\n  ")))
    }
}
