//! One thing wrong with one field.

use std::fmt;

use crate::Value;
use crate::text::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    NotFound,
    Required,
    Duplicate,
    Invalid,
    NotSupported,
    Forbidden,
    TooLong,
    TooMany,
    Internal,
    TypeInvalid,
}

impl ErrorKind {
    /// The `reason` of a Status cause.
    pub fn reason(self) -> &'static str {
        self.spellings().0
    }

    fn spellings(self) -> (&'static str, &'static str) {
        match self {
            ErrorKind::NotFound => ("FieldValueNotFound", "Not found"),
            ErrorKind::Required => ("FieldValueRequired", "Required value"),
            ErrorKind::Duplicate => ("FieldValueDuplicate", "Duplicate value"),
            ErrorKind::Invalid => ("FieldValueInvalid", "Invalid value"),
            ErrorKind::NotSupported => ("FieldValueNotSupported", "Unsupported value"),
            ErrorKind::Forbidden => ("FieldValueForbidden", "Forbidden"),
            ErrorKind::TooLong => ("FieldValueTooLong", "Too long"),
            ErrorKind::TooMany => ("FieldValueTooMany", "Too many"),
            ErrorKind::Internal => ("InternalError", "Internal error"),
            ErrorKind::TypeInvalid => ("FieldValueTypeInvalid", "Invalid value"),
        }
    }
}

/// Prints as `spec.replicas: Invalid value: -1: must be greater than or equal to 0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldError {
    pub kind: ErrorKind,
    pub path: String,
    /// The offending value, as it is to be printed.
    pub shown: Option<String>,
    pub detail: String,
}

impl FieldError {
    /// An error that shows no value.
    pub fn new(kind: ErrorKind, path: impl Into<String>, detail: impl Into<String>) -> FieldError {
        FieldError { kind, path: path.into(), shown: None, detail: detail.into() }
    }

    pub fn required(path: impl Into<String>, detail: impl Into<String>) -> FieldError {
        FieldError::new(ErrorKind::Required, path, detail)
    }

    pub fn forbidden(path: impl Into<String>, detail: impl Into<String>) -> FieldError {
        FieldError::new(ErrorKind::Forbidden, path, detail)
    }

    pub fn invalid(path: impl Into<String>, value: impl Into<Value>, detail: impl Into<String>) -> FieldError {
        FieldError::new(ErrorKind::Invalid, path, detail).showing(&value.into())
    }

    pub fn not_supported(path: impl Into<String>, value: impl Into<Value>, supported: &[&str]) -> FieldError {
        FieldError::new(ErrorKind::NotSupported, path, FieldError::supported_values(supported)).showing(&value.into())
    }

    /// The detail of a `NotSupported` error.
    pub fn supported_values(supported: &[&str]) -> String {
        let quoted: Vec<_> = supported.iter().map(|value| quote(value)).collect();
        if quoted.is_empty() { String::new() } else { format!("supported values: {}", quoted.join(", ")) }
    }

    pub fn showing(self, value: &Value) -> FieldError {
        FieldError { shown: Some(value.as_str().map_or_else(|| value.to_string(), quote)), ..self }
    }

    /// The message without the path.
    pub fn body(&self) -> String {
        let detail = Some(self.detail.as_str()).filter(|detail| !detail.is_empty());
        let parts = [Some(self.kind.spellings().1), self.shown.as_deref(), detail];
        parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.body())
    }
}
