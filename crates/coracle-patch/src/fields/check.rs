//! Whether a value fits its shape well enough to be applied.

use std::collections::HashSet;

use coracle_object::Value;
use coracle_object::text::{go_literal, go_type, go_value};
use coracle_schema::{ListKind, ListShape, Shape};

use super::step;

/// Whether items of one list may share a key. A stored object's may; a configuration's may not.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repeats {
    Allowed,
    Refused,
}

pub(crate) fn check(shape: &Shape, value: &Value, repeats: Repeats) -> Result<(), String> {
    let mut checker = Checker { repeats, problems: Vec::new() };
    checker.walk(shape, value);
    let lines: Vec<_> = checker.problems.iter().map(|(path, problem)| format!("{path}: {problem}")).collect();
    match lines.as_slice() {
        [] => Ok(()),
        [only] => Err(only.clone()),
        _ => Err(format!("errors:\n  {}", lines.join("\n  "))),
    }
}

struct Checker {
    repeats: Repeats,
    /// Paths are filled in on the way back up, so that a sound value costs none.
    problems: Vec<(String, String)>,
}

impl Checker {
    fn report(&mut self, problem: String) {
        self.problems.push((String::new(), problem));
    }

    fn descend(&mut self, shape: &Shape, value: &Value, step: impl FnOnce() -> String) {
        let known = self.problems.len();
        self.walk(shape, value);
        if self.problems.len() > known {
            let step = step();
            self.problems[known..].iter_mut().for_each(|(path, _)| path.insert_str(0, &step));
        }
    }

    fn walk(&mut self, shape: &Shape, value: &Value) {
        let mismatch = |wanted: &str| format!("expected {wanted}, got &{{{}}}", go_value(value));
        match (shape, value) {
            (_, Value::Null) | (Shape::Any | Shape::Opaque(_) | Shape::IntOrString | Shape::Quantity, _) => {}
            (Shape::Struct(_) | Shape::Map(_), Value::Map(map)) => {
                for (key, value) in map.iter() {
                    let Some(shape) = shape.child(key) else {
                        return self.problems.push((format!(".{key}"), "field not declared in schema".to_owned()));
                    };
                    self.descend(shape, value, || format!(".{key}"));
                }
            }
            (Shape::Struct(_) | Shape::Map(_), _) => self.report(mismatch("map")),
            (Shape::List(list), Value::List(items)) => self.items(list, items),
            (Shape::List(_), _) => self.report(mismatch("list")),
            (Shape::Bool, Value::Bool(_)) | (Shape::String | Shape::Bytes, Value::String(_)) => {}
            (Shape::Bool, _) => self.report(mismatch("boolean")),
            (Shape::String | Shape::Bytes, _) => {
                self.report(format!("expected string, got &value.valueUnstructured{{Value:{}}}", go_literal(value)));
            }
            (Shape::Int32 | Shape::Int64 | Shape::Float, _) if value.as_float().is_none() => {
                self.report(format!("expected numeric (int or float), got {}", go_type(value)));
            }
            (_, Value::Map(_) | Value::List(_)) => self.report(mismatch("any scalar")),
            _ => {}
        }
    }

    fn items(&mut self, list: &ListShape, items: &[Value]) {
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            if list.kind == ListKind::Atomic {
                self.descend(&list.item, item, || format!("[{index}]"));
                continue;
            }
            let step = match step::item(list, item) {
                Ok(step) => step,
                Err(problem) => return self.report(format!("element {index}: {problem}")),
            };
            if self.repeats == Repeats::Refused && !seen.insert(step.clone()) {
                self.report(format!("duplicate entries for key {}", step::show(&step)));
            }
            self.descend(&list.item, item, || step::show(&step));
        }
    }
}
