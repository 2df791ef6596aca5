//! Finding a value's embedded resources, and the items that break a list's type.

use std::collections::HashMap;

use coracle_object::{ErrorKind, FieldError, Value};

use super::Schema;
use crate::ListKind;
use crate::normalize::trail::{Step, Trail};

type Visitor<'a> = dyn FnMut(&Schema, &Value, &Trail) + 'a;

impl Schema {
    /// Each embedded resource with its path. A default may be one itself; a custom resource's root is not.
    pub fn embedded_resources(&self, value: &Value, with_root: bool) -> Vec<(String, Value)> {
        let mut found = Vec::new();
        self.survey(value, &Trail::ROOT, |schema| schema.within.resources, &mut |schema, value, trail| {
            if schema.is_resource && value.as_map().is_some() && (with_root || !trail.steps().is_empty()) {
                found.push((trail.field_path(), value.clone()));
            }
        });
        found
    }

    /// Repeats in sets, and repeated keys in keyed lists. Each is named once, where it first recurs.
    pub fn repeated_items(&self, value: &Value) -> Vec<FieldError> {
        let mut errors = Vec::new();
        self.survey(value, &Trail::ROOT, |schema| schema.within.unique_items, &mut |schema, list, trail| {
            let path = |index: usize| trail.then(Step::Index(index)).field_path();
            let stray = list.items().iter().position(|item| item.is_set() && item.as_map().is_none());
            match (&schema.list, stray) {
                (ListKind::Atomic, _) => {}
                (ListKind::Keyed(_), Some(index)) => {
                    let detail = "must be an object for an array of list-type map";
                    errors.push(FieldError::invalid(path(index), &list[index], detail));
                }
                _ if list.items().len() < 2 => {}
                (kind, _) => {
                    let mut counts = HashMap::new();
                    for (index, item) in list.items().iter().enumerate() {
                        let identity = if *kind == ListKind::Set { Some(item.clone()) } else { schema.key_of(item) };
                        let Some(identity) = identity else { continue };
                        if *counts.entry(identity.to_string()).and_modify(|count| *count += 1).or_insert(1) == 2 {
                            errors.push(FieldError::new(ErrorKind::Duplicate, path(index), "").showing(&identity));
                        }
                    }
                }
            }
        });
        errors
    }

    fn survey(&self, value: &Value, trail: &Trail, worth_it: fn(&Schema) -> bool, visit: &mut Visitor) {
        if !worth_it(self) {
            return;
        }
        visit(self, value, trail);
        for (key, child) in value.map().iter() {
            if let Some((own, step)) = self.entry(key) {
                own.survey(child, &trail.then(step), worth_it, visit);
            }
        }
        if let Some(own) = self.items().filter(|own| worth_it(own)) {
            for (index, item) in value.items().iter().enumerate() {
                own.survey(item, &trail.then(Step::Index(index)), worth_it, visit);
            }
        }
    }
}
