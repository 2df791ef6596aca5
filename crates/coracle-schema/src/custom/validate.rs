//! Checking a value against a schema's types and constraints.
//!
//! Validation ratchets: a part that an update leaves as it was is not checked, so that a stricter schema does not
//! lock the objects already stored.

use std::collections::HashSet;

use coracle_object::text::{go_type, go_value, quote};
use coracle_object::{ErrorKind, FieldError, Value};
use coracle_release::{Gate, Release};

use super::constraint::{Breach, Constraint, Junctor};
use super::{Others, Schema};
use crate::normalize::trail::{Step, Trail};

impl Schema {
    /// `old` is what stood in the value's place before an update. `root` is the value's own path, if it has one.
    pub fn validate(&self, release: &Release, value: &Value, old: Option<&Value>, root: &str) -> Vec<FieldError> {
        let mut walk = Walk { release, root, errors: Vec::new(), reach: 0 };
        walk.visit(self, value, old, &Trail::ROOT);
        let mut seen = HashSet::new();
        walk.errors.retain(|error| seen.insert(error.to_string()));
        walk.errors
    }

    fn type_breach(&self, value: &Value) -> Option<Breach> {
        let found = match value {
            Value::Bool(_) => "boolean",
            Value::Int(_) => "integer",
            other => other.type_name(),
        };
        let fits = match self.type_name {
            "" => value.is_null(),
            "number" => value.as_float().is_some(),
            _ if value.is_null() => false,
            wanted => wanted.split(',').any(|name| name == found),
        };
        if fits || (value.is_null() && self.nullable) {
            return None;
        }
        let has_format = self.constraints.iter().any(|constraint| matches!(constraint, Constraint::Format(..)));
        let is_numeric = self.type_name == "number" || self.type_name.starts_with("integer");
        match value {
            // Where there is a format, upstream leaves strings and lists to it, and names it in place of the type.
            Value::String(_) | Value::List(_) if has_format && !is_numeric => None,
            Value::Int(_) | Value::Float(_) if has_format => {
                Some(Breach::Type(self.format.clone(), go_type(value).into()))
            }
            Value::Bool(_) | Value::Map(_) if has_format => Some(Breach::Type(self.format.clone(), "".into())),
            _ => (!self.type_name.is_empty()).then(|| Breach::Type(self.type_name.into(), found.into())),
        }
    }
}

struct Walk<'a> {
    release: &'a Release,
    root: &'a str,
    errors: Vec<FieldError>,
    /// How much of the value the schema spoke of. Of alternatives that all fail, the one that got furthest explains.
    reach: usize,
}

impl Walk<'_> {
    fn visit(&mut self, schema: &Schema, value: &Value, old: Option<&Value>, trail: &Trail) {
        if !schema.within.undeclared && old == Some(value) {
            return;
        }
        let (known, mismatch) = (self.errors.len(), schema.type_breach(value));
        self.reach += 4 + usize::from(!schema.type_name.is_empty()) * (1 + usize::from(mismatch.is_none()));
        mismatch.into_iter().for_each(|breach| self.report(breach, trail));
        let (first, last) = (|own: &&Constraint| !own.comes_last(), |own: &&Constraint| own.comes_last());
        schema.constraints.iter().filter(first).for_each(|own| self.constraint(own, value, trail));
        self.children(schema, value, old, trail);
        schema.constraints.iter().filter(last).for_each(|own| self.constraint(own, value, trail));
        if self.errors.len() > known && old.is_some_and(|old| schema.is_unchanged(value, old)) {
            self.errors.truncate(known);
        }
    }

    fn children(&mut self, schema: &Schema, value: &Value, old: Option<&Value>, trail: &Trail) {
        for (key, child) in value.map().iter() {
            match schema.entry(key) {
                Some((own, step)) => self.visit(own, child, old.and_then(|old| old.get(key)), &trail.then(step)),
                None if matches!(schema.others, Others::Allowed(false)) => {
                    let detail = format!("{}.{key} in body is a forbidden property", trail.path());
                    self.report(Breach::Other(FieldError::invalid("", key.as_str(), detail)), trail);
                }
                None => {}
            }
        }
        if let Some(items) = schema.items() {
            let earlier = schema.items_by_key(old);
            for (index, item) in value.items().iter().enumerate() {
                self.visit(items, item, schema.partner(&earlier, item), &trail.then(Step::Index(index)));
            }
        }
    }

    fn constraint(&mut self, constraint: &Constraint, value: &Value, trail: &Trail) {
        match (constraint, value) {
            (Constraint::Junctor(..), Value::Null) => {}
            (Constraint::Fits(..), _) if !self.release.has(Gate::CustomNumberFormatRanges) => {}
            (Constraint::Junctor(junctor, parts), _) => self.junctor(*junctor, parts, value, trail),
            (Constraint::Required(names), Value::Map(map)) => {
                for name in names.strings().filter(|name| !map.contains_key(name)) {
                    self.report(Breach::Other(FieldError::required("", "")), &trail.then(Step::Key(name)));
                }
            }
            _ => constraint.breach(value, || trail.path()).into_iter().for_each(|breach| self.report(breach, trail)),
        }
    }

    fn junctor(&mut self, junctor: Junctor, parts: &[Schema], value: &Value, trail: &Trail) {
        let (mut failures, mut passed) = (Vec::new(), 0);
        for part in parts {
            let mut attempt = Walk { errors: Vec::new(), reach: 0, ..*self };
            attempt.visit(part, value, None, trail);
            if attempt.errors.is_empty() {
                passed += 1;
                self.reach += if junctor == Junctor::Not { 0 } else { attempt.reach };
                if junctor == Junctor::AnyOf {
                    return;
                }
            } else {
                failures.push(attempt);
            }
        }
        let verdict = match (junctor, passed) {
            (Junctor::OneOf, 1) | (Junctor::Not, 0) => return,
            (Junctor::AllOf, _) if failures.is_empty() => return,
            (Junctor::AnyOf, _) => "must validate at least one schema (anyOf)".to_owned(),
            (Junctor::OneOf, 0) => "must validate one and only one schema (oneOf). Found none valid".to_owned(),
            (Junctor::OneOf, _) => {
                format!("must validate one and only one schema (oneOf). Found {passed} valid alternatives")
            }
            (Junctor::AllOf, 0) => "must validate all the schemas (allOf). None validated".to_owned(),
            (Junctor::AllOf, _) => "must validate all the schemas (allOf)".to_owned(),
            (Junctor::Not, _) => "must not validate the schema (not)".to_owned(),
        };
        let verdict = FieldError::invalid(self.field(""), "", format!("{} {verdict}", quote(&trail.path())));
        if junctor == Junctor::AllOf {
            failures.into_iter().for_each(|failure| self.absorb(failure));
            return self.errors.push(verdict);
        }
        self.errors.push(verdict);
        let furthest = failures.into_iter().rev().max_by_key(|failure| failure.reach);
        furthest.filter(|_| passed == 0).into_iter().for_each(|failure| self.absorb(failure));
    }

    fn absorb(&mut self, attempt: Walk) {
        self.reach += attempt.reach;
        self.errors.extend(attempt.errors);
    }

    fn field(&self, path: &str) -> String {
        match (self.root, path) {
            ("", "") => "<nil>".to_owned(),
            (only, "") | ("", only) => only.to_owned(),
            (root, _) => format!("{root}.{path}"),
        }
    }

    fn report(&mut self, breach: Breach, trail: &Trail) {
        let path = trail.path();
        let error = match breach {
            Breach::Invalid(value, text) => {
                let mut error = FieldError::invalid("", &value, format!("{path} in body {text}"));
                if let Value::Float(_) = value {
                    error.shown = Some(go_value(&value));
                }
                error
            }
            Breach::Type(wanted, found) => {
                let detail = format!("{path} in body must be of type {wanted}: {}", quote(&found));
                FieldError::new(ErrorKind::TypeInvalid, "", detail).showing(&found.into())
            }
            Breach::Other(error) => error,
        };
        self.errors.push(FieldError { path: self.field(&path), ..error });
    }
}
