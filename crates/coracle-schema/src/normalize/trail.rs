//! Where a walk is. It lives on the stack, and costs nothing until a message needs it.

use std::fmt::Write as _;

use crate::{Field, Struct};

#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Field(&'a Struct, &'a Field),
    Key(&'a str),
    /// A key that a CRD's schema admits under `additionalProperties`.
    Entry(&'a str),
    Index(usize),
    /// Into a type that decodes itself, and whose messages know nothing of the way below it.
    Union,
}

pub(crate) struct Trail<'a> {
    last: Option<(&'a Trail<'a>, Step<'a>)>,
    pub in_union: bool,
}

impl<'a> Trail<'a> {
    pub const ROOT: Trail<'static> = Trail { last: None, in_union: false };

    pub fn then(&'a self, step: Step<'a>) -> Trail<'a> {
        Trail { last: Some((self, step)), in_union: self.in_union || matches!(step, Step::Union) }
    }

    /// From the root down.
    pub fn steps(&self) -> Vec<Step<'a>> {
        let mut steps: Vec<_> = std::iter::successors(self.last, |(up, _)| up.last).map(|(_, step)| step).collect();
        steps.reverse();
        steps
    }

    /// Such as `spec.containers[0].name`.
    pub fn path(&self) -> String {
        self.spell(false)
    }

    /// As [`Trail::path`], but with entries in brackets: `spec.routes[web].port`.
    pub fn field_path(&self) -> String {
        self.spell(true)
    }

    fn spell(&self, brackets: bool) -> String {
        let mut path = String::new();
        for step in self.steps() {
            let dot = if path.is_empty() { "" } else { "." };
            let _ = match step {
                Step::Field(_, field) => write!(path, "{dot}{}", field.name),
                Step::Entry(key) if brackets => write!(path, "[{key}]"),
                Step::Key(key) | Step::Entry(key) => write!(path, "{dot}{key}"),
                Step::Index(index) => write!(path, "[{index}]"),
                Step::Union => Ok(()),
            };
        }
        path
    }
}
