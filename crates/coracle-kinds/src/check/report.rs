//! Where a validation's errors gather, and the paths that its cursors have taken.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::{Display, Write as _};

use coracle_object::{FieldError, Str, Value};
use coracle_release::Release;
use coracle_schema::Shape;
use rustc_hash::FxHashSet;

use super::At;
use super::spelling::KnownType;
use crate::{Findings, Write};

/// A list with a mistake in each item may be quoted whole for each, so the findings need a limit of their own.
const MOST_BYTES: usize = 16 << 20;
const MOST_WARNINGS: usize = 1000;
const MOST_SPARE_STEPS: usize = 2048;

#[derive(Clone)]
pub(super) enum Step {
    Field(&'static str),
    Key(Str),
    Index(usize),
    /// Adds to the printed path, and stays on the same value.
    Label(Str),
    /// Takes the last part off the printed path, and stays on the same value.
    Unlabel,
}

type Steps = Vec<(Option<usize>, Step)>;

thread_local! {
    /// The last report's room, which is still in the processor's cache.
    static SPARE: Cell<Steps> = const { Cell::new(Vec::new()) };
}

/// Paths are only noted on the way, and spelled out when something is wrong.
pub struct Report {
    shape: Shape,
    pub(super) namespaced: bool,
    pub(super) release: Release,
    old: Value,
    /// Every string of the old object, gathered when one is first looked for.
    old_strings: OnceCell<FxHashSet<Str>>,
    steps: RefCell<Steps>,
    pub(super) findings: RefCell<Findings>,
    bytes: Cell<usize>,
}

impl Report {
    /// For checks that are the same in every release.
    pub fn new(shape: &Shape, namespaced: bool) -> Report {
        Report {
            shape: shape.clone(),
            namespaced,
            release: Release::default(),
            old: Value::Null,
            old_strings: OnceCell::new(),
            steps: RefCell::new(SPARE.take()),
            findings: RefCell::default(),
            bytes: Cell::new(0),
        }
    }

    pub fn of(write: &Write) -> Report {
        Report { release: *write.release, old: write.old.clone(), ..Report::new(write.shape, write.namespaced) }
    }

    pub(super) fn old_has(&self, text: &str) -> bool {
        fn gather(value: &Value, strings: &mut FxHashSet<Str>) {
            strings.extend(value.as_str().map(|text| text.trim().into()));
            value.items().iter().chain(value.map().values()).for_each(|child| gather(child, strings));
        }
        let strings = self.old_strings.get_or_init(|| {
            let mut strings = FxHashSet::default();
            gather(&self.old, &mut strings);
            strings
        });
        strings.contains(text)
    }

    /// `old` is null on create.
    pub fn root<'a>(&'a self, object: &'a Value, old: &'a Value) -> At<'a> {
        At { value: object, old, place: None, muted: false, report: self, known_type: KnownType::of(&self.shape) }
    }

    pub fn finish(self) -> Findings {
        let mut steps = self.steps.into_inner();
        steps.clear();
        steps.shrink_to(MOST_SPARE_STEPS);
        SPARE.set(steps);
        self.findings.into_inner()
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes.get() > MOST_BYTES
    }

    pub(super) fn error(&self, error: FieldError) {
        self.bytes.update(|bytes| {
            bytes + error.path.len() + error.detail.len() + error.shown.as_ref().map_or(0, String::len)
        });
        self.findings.borrow_mut().errors.push(error);
    }

    /// Warnings never fill the report, which could hide an error.
    pub(super) fn warning(&self, text: impl Display) {
        let warnings = &mut self.findings.borrow_mut().warnings;
        if warnings.len() < MOST_WARNINGS {
            warnings.push(text.to_string());
        }
    }

    pub(super) fn step(&self, from: Option<usize>, step: Step) -> Option<usize> {
        let mut steps = self.steps.borrow_mut();
        steps.push((from, step));
        Some(steps.len() - 1)
    }

    fn steps_to(&self, place: Option<usize>) -> impl Iterator<Item = Step> {
        let steps = self.steps.borrow();
        let upwards = std::iter::successors(place, |&place| steps[place].0);
        upwards.map(|place| steps[place].1.clone()).collect::<Vec<_>>().into_iter().rev()
    }

    pub(super) fn path(&self, place: Option<usize>) -> String {
        let (mut path, mut starts) = (String::new(), Vec::new());
        for step in self.steps_to(place) {
            let (start, dot) = (path.len(), if path.is_empty() { "" } else { "." });
            let _ = match step {
                Step::Field(name) => write!(path, "{dot}{name}"),
                Step::Label(name) if name.is_empty() => write!(path, "[]"),
                Step::Label(name) if name.starts_with('[') => write!(path, "{name}"),
                Step::Label(name) => write!(path, "{dot}{name}"),
                Step::Key(key) => write!(path, "[{key}]"),
                Step::Index(index) => write!(path, "[{index}]"),
                Step::Unlabel => {
                    path.truncate(starts.pop().unwrap_or_default());
                    continue;
                }
            };
            starts.push(start);
        }
        path
    }

    /// Whether the place is a field whose zero differs from its absence.
    pub(super) fn is_pointer(&self, place: Option<usize>) -> bool {
        let last = place.map(|place| self.steps.borrow()[place].clone());
        let Some((parent, Step::Field(name))) = last else { return false };
        self.shape(parent).as_struct().and_then(|found| found.field(name)).is_some_and(|field| field.pointer)
    }

    pub(super) fn shape(&self, place: Option<usize>) -> &Shape {
        let found = self.steps_to(place).try_fold(&self.shape, |shape, step| match step {
            Step::Field(name) => shape.child(name),
            Step::Key(key) => shape.child(&key),
            Step::Index(_) => shape.item(),
            Step::Label(_) | Step::Unlabel => Some(shape),
        });
        found.unwrap_or(&Shape::Any)
    }
}
