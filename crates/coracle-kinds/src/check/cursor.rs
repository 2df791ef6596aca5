//! A place in the object under validation: moving from it, and reporting at it.

use std::fmt::Display;
use std::ops::Deref;

use coracle_object::text::quote;
use coracle_object::{ErrorKind, FieldError, Str, Value};
use coracle_schema::{Shape, go_json};

use super::report::{Report, Step};

/// A value, what stood there before the update, and its path. It dereferences to the value.
///
/// A gate such as [`At::optional`] may mute the cursor; then it and those below it report nothing.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub(super) value: &'a Value,
    pub(super) old: &'a Value,
    pub(super) place: Option<usize>,
    pub(super) muted: bool,
    pub(super) report: &'a Report,
}

impl Deref for At<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value
    }
}

/// Reading.
impl<'a> At<'a> {
    pub fn value(self) -> &'a Value {
        self.value
    }

    pub fn str(self) -> &'a str {
        self.value.str()
    }

    /// What the old object has at this place; list items pair by index.
    pub fn old(self) -> &'a Value {
        self.old
    }

    /// The number of a list's items or a map's entries.
    #[expect(clippy::len_without_is_empty, reason = "`is_zero` says that")]
    pub fn len(self) -> usize {
        self.value.items().len() + self.value.map().len()
    }

    pub fn path(self) -> String {
        self.report.path(self.place)
    }

    pub fn shape(self) -> &'a Shape {
        self.report.shape(self.place)
    }

    /// Whether nothing more would be reported from here: a gate is shut, or the report is full.
    pub fn is_silent(self) -> bool {
        self.muted || self.report.is_full()
    }

    /// Errors so far in the whole object, for checks that depend on earlier ones passing.
    pub fn error_count(self) -> usize {
        self.report.findings.borrow().errors.len()
    }
}

/// Moving.
impl<'a> At<'a> {
    fn step(self, step: Step, value: &'a Value, old: &'a Value) -> At<'a> {
        let place = if self.muted { self.place } else { self.report.step(self.place, step) };
        At { value, old, place, ..self }
    }

    pub fn field(self, name: &'static str) -> At<'a> {
        self.step(Step::Field(name), &self.value[name], &self.old[name])
    }

    /// Several fields down: `spec.template.spec`.
    pub fn down(self, path: &'static str) -> At<'a> {
        match path.bytes().position(|byte| byte == b'.') {
            Some(dot) => self.field(&path[..dot]).down(&path[dot + 1..]),
            None => self.field(path),
        }
    }

    /// A map's entry, printed as `[key]`.
    pub fn key(self, key: &str) -> At<'a> {
        self.step(Step::Key(key.into()), &self.value[key], &self.old[key])
    }

    pub fn index(self, index: usize) -> At<'a> {
        self.step(Step::Index(index), &self.value[index], &self.old[index])
    }

    pub fn items(self) -> impl ExactSizeIterator<Item = At<'a>> + DoubleEndedIterator + Clone {
        (0..self.value.items().len()).map(move |index| self.index(index))
    }

    pub fn entries(self) -> impl ExactSizeIterator<Item = (&'a str, At<'a>)> + Clone {
        let entry =
            move |(key, value): (&'a Str, _)| (key.as_str(), self.step(Step::Key(key.clone()), value, &self.old[key]));
        self.value.map().iter().map(entry)
    }

    /// The same value under a longer path, for errors that upstream reports where no field is.
    pub fn under(self, label: &str) -> At<'a> {
        self.step(Step::Label(label.into()), self.value, self.old)
    }

    /// The same value, without the last part of its path.
    pub fn unnamed(self) -> At<'a> {
        self.step(Step::Unlabel, self.value, self.old)
    }

    /// The same value, with another last part of its path.
    pub fn named(self, label: &str) -> At<'a> {
        self.unnamed().under(label)
    }

    /// Another value at the same path.
    pub fn holding(self, value: &'a Value) -> At<'a> {
        At { value, ..self }
    }

    /// The same value, compared with another old one.
    pub fn replacing(self, old: &'a Value) -> At<'a> {
        At { old, ..self }
    }
}

/// Reporting.
impl At<'_> {
    /// Adds an error that was built elsewhere.
    pub fn add(self, error: FieldError) {
        if !self.is_silent() {
            self.report.error(error);
        }
    }

    /// Any kind of error, with the value printed as `shown`.
    pub fn error(self, kind: ErrorKind, shown: Option<String>, detail: impl Display) {
        if !self.is_silent() {
            self.add(FieldError { kind, path: self.path(), shown, detail: detail.to_string() });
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

    fn error_with_value(self, kind: ErrorKind, detail: impl Display) {
        if !self.is_silent() {
            self.error(kind, Some(self.shown()), detail);
        }
    }

    pub fn invalid(self, detail: impl Display) {
        self.error_with_value(ErrorKind::Invalid, detail);
    }

    /// Shows another value than the one here.
    pub fn invalid_as(self, shown: impl Into<Value>, detail: impl Display) {
        if !self.is_silent() {
            self.add(FieldError::invalid(self.path(), shown, detail.to_string()));
        }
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
    pub fn duplicate_as(self, shown: &str) {
        self.error(ErrorKind::Duplicate, Some(quote(shown)), "");
    }

    pub fn duplicate_because(self, detail: impl Display) {
        self.error_with_value(ErrorKind::Duplicate, detail);
    }

    pub fn not_found(self) {
        self.error_with_value(ErrorKind::NotFound, "");
    }

    pub fn unsupported(self, supported: &[&str]) {
        if !self.is_silent() {
            self.error_with_value(ErrorKind::NotSupported, FieldError::supported_values(supported));
        }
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
        if !self.is_silent() {
            self.warn_plainly(format_args!("{}: {text}", self.path()));
        }
    }

    pub fn warn_plainly(self, text: impl Display) {
        if !self.is_silent() {
            self.report.warning(text);
        }
    }
}
