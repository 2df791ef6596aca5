//! The errors and warnings that can be reported at a cursor.

use std::fmt::Display;

use coracle_object::text::quote;
use coracle_object::{ErrorKind, FieldError, Value};
use coracle_schema::{Shape, go_json};

use super::{At, Report};

impl At<'_> {
    /// Adds an error that was built elsewhere.
    pub fn add(self, error: FieldError) {
        self.unless_silent(|| self.report.error(error));
    }

    /// Any kind of error, with the value printed as `shown`.
    #[inline]
    pub fn error(self, kind: ErrorKind, shown: Option<String>, detail: impl Display) {
        self.unless_silent(|| self.add(FieldError { kind, path: self.path(), shown, detail: detail.to_string() }));
    }

    /// Nearly every check passes, so the code that complains is kept out of the way of the code that checks.
    #[inline]
    fn unless_silent(self, complain: impl FnOnce()) {
        #[cold]
        #[inline(never)]
        fn unless_full(report: &Report, complain: impl FnOnce()) {
            if !report.is_full() {
                complain();
            }
        }
        if !self.muted {
            unless_full(self.report, complain);
        }
    }

    /// The value as upstream prints it in an error. An absent scalar shows as its zero.
    pub fn shown(self) -> String {
        match (self.value, self.shape()) {
            (Value::String(text), _) => quote(text),
            (Value::Null, Shape::String) => quote(""),
            (Value::Null, Shape::Int32 | Shape::Int64 | Shape::IntOrString) => "0".to_owned(),
            (Value::Null, Shape::Bool) => "false".to_owned(),
            (Value::List(_) | Value::Map(_), shape) => go_json(shape, self.value),
            (other, _) => other.to_string(),
        }
    }

    #[inline]
    fn error_with_value(self, kind: ErrorKind, detail: impl Display) {
        self.unless_silent(|| self.error(kind, Some(self.shown()), detail));
    }

    pub fn invalid(self, detail: impl Display) {
        self.error_with_value(ErrorKind::Invalid, detail);
    }

    /// Shows another value than the one here.
    pub(crate) fn invalid_as(self, shown: impl Into<Value>, detail: impl Display) {
        self.unless_silent(|| self.add(FieldError::invalid(self.path(), shown, detail.to_string())));
    }

    pub fn missing(self, detail: impl Display) {
        self.error(ErrorKind::Required, None, detail);
    }

    pub fn forbidden(self, detail: impl Display) {
        self.error(ErrorKind::Forbidden, None, detail);
    }

    pub fn duplicate(self) {
        self.duplicate_because("");
    }

    /// Shows other text than the value here.
    pub(crate) fn duplicate_as(self, shown: &str) {
        self.error(ErrorKind::Duplicate, Some(quote(shown)), "");
    }

    pub(crate) fn duplicate_because(self, detail: impl Display) {
        self.error_with_value(ErrorKind::Duplicate, detail);
    }

    pub fn not_found(self) {
        self.error_with_value(ErrorKind::NotFound, "");
    }

    pub fn unsupported(self, supported: &[&str]) {
        self.unless_silent(|| self.error_with_value(ErrorKind::NotSupported, FieldError::supported_values(supported)));
    }

    pub fn too_long(self, most: usize) {
        let unit = if most == 1 { "byte" } else { "bytes" };
        self.error(ErrorKind::TooLong, None, format_args!("may not be more than {most} {unit}"));
    }

    pub fn too_many(self, count: usize, most: usize) {
        let unit = if most == 1 { "item" } else { "items" };
        self.error(ErrorKind::TooMany, Some(count.to_string()), format_args!("must have at most {most} {unit}"));
    }

    /// A warning that starts with the path.
    pub fn warn(self, text: impl Display) {
        self.unless_silent(|| self.warn_plainly(format_args!("{}: {text}", self.path())));
    }

    pub(crate) fn warn_plainly(self, text: impl Display) {
        self.unless_silent(|| self.report.warning(text));
    }
}
