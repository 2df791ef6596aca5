//! The checks that most fields need. Each returns the cursor, so that they chain.

use std::fmt::Display;

use coracle_object::names::Problems;
use coracle_schema::semantic_eq;
use rustc_hash::FxHashSet;

use super::At;

/// Gates: what follows them runs only if they let it.
impl<'a> At<'a> {
    pub fn when(self, condition: bool) -> At<'a> {
        At { muted: self.muted || !condition, ..self }
    }

    /// Goes on unless the value is zero, empty or absent.
    pub fn optional(self) -> At<'a> {
        self.when(!self.is_zero())
    }

    /// Goes on if a pointer is set, even to zero.
    pub fn if_set(self) -> At<'a> {
        self.when(self.is_set())
    }

    /// Goes on if the update changed the value.
    pub fn if_changed(self) -> At<'a> {
        self.when(self.changed())
    }

    /// Reports a value that is zero, empty or absent, and otherwise goes on.
    pub fn required(self) -> At<'a> {
        self.required_because("")
    }

    pub fn required_because(self, detail: &str) -> At<'a> {
        self.when(self.is_zero()).missing(detail);
        self.optional()
    }

    /// Reports a pointer that is not set, and otherwise goes on.
    pub fn required_pointer(self, detail: &str) -> At<'a> {
        self.when(self.is_null()).missing(detail);
        self.if_set()
    }

    pub fn with(self, check: impl FnOnce(At<'a>)) -> At<'a> {
        if !self.muted {
            check(self);
        }
        self
    }

    pub fn each(self, check: impl FnMut(At<'a>)) -> At<'a> {
        self.with(|list| list.items().for_each(check))
    }
}

impl<'a> At<'a> {
    pub fn changed(self) -> bool {
        self.value != self.old && !semantic_eq(self.shape(), self.value, self.old)
    }

    pub fn ensure(self, holds: bool, detail: impl Display) -> At<'a> {
        self.when(!holds).invalid(detail);
        self
    }

    /// One error for each problem that a syntax rule finds in the string.
    pub fn is(self, rule: impl FnOnce(&str) -> Problems) -> At<'a> {
        self.with(|at| rule(at.str()).iter().for_each(|problem| at.invalid(problem)))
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

    pub fn at_most_bytes(self, most: usize) -> At<'a> {
        self.when(self.str().len() > most).too_long(most);
        self
    }

    /// For lists and maps.
    pub fn at_most_items(self, most: usize) -> At<'a> {
        let count = self.value.items().len() + self.value.map().len();
        self.when(count > most).too_many(count, most);
        self
    }

    pub fn immutable(self) -> At<'a> {
        self.ensure(!self.changed(), "field is immutable")
    }

    /// Reports a string that `seen` already holds, and adds it.
    pub fn unique_in(self, seen: &mut FxHashSet<&'a str>) -> At<'a> {
        self.with(|at| at.when(!seen.insert(at.str())).duplicate())
    }
}
