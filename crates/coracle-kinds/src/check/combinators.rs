//! The checks that most fields need. Each returns the cursor, so that they chain.

use std::fmt::Display;

use coracle_cel::CompileError;
use coracle_object::names::Problems;
use coracle_schema::semantic_eq;
use rustc_hash::FxHashSet;

use super::At;

/// A field of a union, and its check.
pub type Member = (&'static str, fn(At));

/// Guards: what follows them runs only if they let it.
impl<'a> At<'a> {
    pub fn when(self, condition: bool) -> At<'a> {
        At { muted: self.muted || !condition, ..self }
    }

    /// Goes on unless the value is zero, empty or absent.
    pub fn optional(self) -> At<'a> {
        self.when(!self.is_zero())
    }

    /// Goes on if a pointer is set, even to zero.
    pub(crate) fn if_set(self) -> At<'a> {
        self.when(self.is_set())
    }

    /// Goes on if the update changed the value.
    pub(crate) fn if_changed(self) -> At<'a> {
        self.when(self.changed())
    }

    /// As [`At::if_changed`], where an empty list or map in place of none is a change too.
    pub(crate) fn if_not_identical(self) -> At<'a> {
        self.when(self.value != self.old)
    }

    /// Reports a value that is zero, empty or absent, and otherwise goes on.
    pub fn required(self) -> At<'a> {
        self.required_because("")
    }

    pub(crate) fn required_because(self, detail: &str) -> At<'a> {
        self.when(self.is_zero()).missing(detail);
        self.optional()
    }

    /// As [`At::required_because`], where white space counts for nothing.
    pub(crate) fn not_blank(self, detail: &str) -> At<'a> {
        self.passes(|at| at.when(at.str().trim().is_empty()).missing(detail))
    }

    /// For a list in which `*` must stand alone. Goes on if it has none.
    pub(crate) fn unless_wildcard(self, others: &str) -> At<'a> {
        let wild = self.strings().any(|item| item == "*");
        self.ensure(!wild || self.len() == 1, format_args!("if '*' is present, must not specify other {others}"))
            .when(!wild)
    }

    /// Reports a pointer that is not set, and otherwise goes on.
    pub(crate) fn required_pointer(self, detail: &str) -> At<'a> {
        self.when(self.is_null()).missing(detail);
        self.if_set()
    }

    pub fn with<R>(self, check: impl FnOnce(At<'a>) -> R) -> At<'a> {
        if !self.is_silent() {
            check(self);
        }
        self
    }

    pub fn each<R>(self, mut check: impl FnMut(At<'a>) -> R) -> At<'a> {
        self.with(|list| list.items().for_each(|item| drop(check(item))))
    }

    /// Goes on if `check` reports nothing.
    pub fn passes<R>(self, check: impl FnOnce(At<'a>) -> R) -> At<'a> {
        let before = self.error_count();
        self.with(check).when(self.error_count() == before)
    }
}

impl<'a> At<'a> {
    pub fn changed(self) -> bool {
        let toggled = || self.is_null() != self.old.is_null() && self.report.is_pointer(self.place);
        self.value != self.old && (toggled() || !semantic_eq(self.shape(), self.value, self.old))
    }

    pub fn ensure(self, holds: bool, detail: impl Display) -> At<'a> {
        self.when(!holds).invalid(detail);
        self
    }

    /// Reports what `compile` has against the CEL expression `source`.
    pub fn compiles<T>(self, source: &str, compile: impl FnOnce(&str) -> Result<T, CompileError>) -> At<'a> {
        self.with(|at| compile(source).map_err(|error| at.add(error.at(at.path(), source))))
    }

    /// One error for each problem that a syntax rule finds in the string.
    pub fn is(self, rule: impl FnOnce(&str) -> Problems) -> At<'a> {
        self.with(|at| rule(at.str()).iter().for_each(|problem| at.invalid(problem)))
    }

    /// As [`At::is`], for other text than the value, such as its key.
    pub(crate) fn text_is(self, text: &str, rule: impl FnOnce(&str) -> Problems) -> At<'a> {
        self.with(|at| rule(text).iter().for_each(|problem| at.invalid_as(text, problem)))
    }

    /// As [`At::is`], with all the problems in one error.
    pub(crate) fn is_joined(self, rule: impl FnOnce(&str) -> Problems, separator: &str) -> At<'a> {
        self.is(|text| {
            Some(rule(text)).filter(|all| !all.is_empty()).map(|all| all.join(separator)).into_iter().collect()
        })
    }

    /// How many of a struct's `fields` are present.
    pub(crate) fn count_set(self, fields: &[&str]) -> usize {
        fields.iter().filter(|name| self[**name].is_set()).count()
    }

    /// Reports each of a struct's fields that is zero, empty or absent.
    pub fn requires(self, fields: &[&'static str]) -> At<'a> {
        fields.iter().for_each(|name| _ = self.field(name).required());
        self
    }

    /// Reports each of a struct's fields that is present.
    pub fn forbids(self, fields: &[&'static str], detail: impl Display) -> At<'a> {
        fields.iter().filter(|name| self[**name].is_set()).for_each(|name| self.field(name).forbidden(&detail));
        self
    }

    /// Checks the first member of a union that is set, and forbids the others. Goes on if none is set.
    pub fn union(self, members: &[Member], too_many: &str) -> At<'a> {
        let mut set = members.iter().filter(|(name, _)| self[*name].is_set());
        let first = set.next().map(|(name, check)| self.field(name).with(check));
        set.for_each(|(name, _)| self.field(name).forbidden(too_many));
        self.when(first.is_none())
    }

    /// `supported` is in the order that the message lists it.
    pub fn one_of(self, supported: &[&str]) -> At<'a> {
        if !supported.contains(&self.str()) {
            self.unsupported(supported);
        }
        self
    }

    pub fn non_negative(self) -> At<'a> {
        self.ensure(self.int() >= 0, "must be greater than or equal to 0")
    }

    pub fn between(self, least: i64, most: i64) -> At<'a> {
        self.ensure((least..=most).contains(&self.int()), format_args!("must be between {least} and {most}, inclusive"))
    }

    pub(crate) fn at_most_bytes(self, most: usize) -> At<'a> {
        self.when(self.str().len() > most).too_long(most);
        self
    }

    /// For lists and maps.
    pub(crate) fn at_most_items(self, most: usize) -> At<'a> {
        self.when(self.len() > most).too_many(self.len(), most);
        self
    }

    pub fn immutable(self) -> At<'a> {
        self.if_changed().with(|at| match at.is_null() && at.report.is_pointer(at.place) {
            true => at.invalid_as(at.value(), "field is immutable"),
            false => at.invalid("field is immutable"),
        });
        self
    }

    /// Reports a string that `seen` already holds, and adds it.
    pub(crate) fn unique_in(self, seen: &mut FxHashSet<&'a str>) -> At<'a> {
        self.with(|at| at.when(!seen.insert(at.str())).duplicate())
    }
}
