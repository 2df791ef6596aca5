//! A place in the object under validation, and moving from it.

use std::ops::Deref;

use coracle_object::{Str, Value};
use coracle_release::{Gate, Release};
use coracle_schema::Shape;

use super::report::{Report, Step};
use super::spelling::KnownType;

/// A value, what stood there before the update, and its path. It dereferences to the value.
///
/// A guard such as [`At::optional`] may mute the cursor; then it and those below it report nothing.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub(super) value: &'a Value,
    pub(super) old: &'a Value,
    pub(super) place: Option<usize>,
    pub(super) muted: bool,
    pub(super) report: &'a Report,
    pub(super) known_type: KnownType<'a>,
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

    pub fn release(self) -> &'a Release {
        &self.report.release
    }

    pub fn has(self, gate: Gate) -> bool {
        self.report.release.has(gate)
    }

    /// Whether a string that only `gate` makes valid may stand here. It may if the old object has it anywhere, so that
    /// switching a gate off leaves no object that cannot be updated.
    pub(crate) fn may_use(self, gate: Gate) -> bool {
        self.has(gate) || self.was_there()
    }

    /// Whether the old object has this string anywhere.
    pub(crate) fn was_there(self) -> bool {
        self.report.old_has(self.str())
    }

    pub fn path(self) -> String {
        self.report.path(self.place)
    }

    pub fn shape(self) -> &'a Shape {
        self.report.shape(self.place)
    }

    /// Whether nothing more would be reported from here: a guard has failed, or the report is full.
    pub fn is_silent(self) -> bool {
        self.muted || self.report.is_full()
    }

    /// Errors so far in the whole object, for checks that depend on earlier ones passing.
    pub(crate) fn error_count(self) -> usize {
        self.report.findings.borrow().errors.len()
    }
}

/// Moving.
impl<'a> At<'a> {
    fn step(self, step: Step, known_type: KnownType<'a>, value: &'a Value, old: &'a Value) -> At<'a> {
        let place = if self.muted { self.place } else { self.report.step(self.place, step) };
        At { value, old, place, known_type, ..self }
    }

    /// In a test build, it panics if the type has no such field.
    pub fn field(self, name: &'static str) -> At<'a> {
        self.step(Step::Field(name), self.known_type.field(name), &self.value[name], &self.old[name])
    }

    /// For a check that several types share, of which only some have the field.
    pub fn field_if_any(self, name: &'static str) -> At<'a> {
        self.step(Step::Field(name), self.known_type.key(name), &self.value[name], &self.old[name])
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
        self.step(Step::Key(key.into()), self.known_type.key(key), &self.value[key], &self.old[key])
    }

    pub fn index(self, index: usize) -> At<'a> {
        self.step(Step::Index(index), self.known_type.item(), &self.value[index], &self.old[index])
    }

    pub fn items(self) -> impl ExactSizeIterator<Item = At<'a>> + DoubleEndedIterator + Clone {
        (0..self.value.items().len()).map(move |index| self.index(index))
    }

    pub fn entries(self) -> impl ExactSizeIterator<Item = (&'a str, At<'a>)> + Clone {
        let entry = move |(key, value): (&'a Str, _)| {
            (key.as_str(), self.step(Step::Key(key.clone()), self.known_type.key(key), value, &self.old[key]))
        };
        self.value.map().iter().map(entry)
    }

    /// The same value under a longer path, for errors that upstream reports where no field is.
    pub fn under(self, label: &str) -> At<'a> {
        self.step(Step::Label(label.into()), self.known_type, self.value, self.old)
    }

    /// The same value, without the last part of its path.
    pub(crate) fn unnamed(self) -> At<'a> {
        self.step(Step::Unlabel, self.known_type, self.value, self.old)
    }

    /// The same value, with another last part of its path.
    pub fn named(self, label: &str) -> At<'a> {
        self.unnamed().under(label)
    }

    /// Another value at the same path.
    pub fn holding(self, value: &'a Value) -> At<'a> {
        At { value, known_type: KnownType::default(), ..self }
    }

    /// The same value, compared with another old one.
    pub fn replacing(self, old: &'a Value) -> At<'a> {
        At { old, ..self }
    }
}
