//! The fields that an apply would change and others own, and the refusal that names them.

use coracle_object::text::quote;
use coracle_object::{Cause, Status, Value};

use super::Changes;
use super::entries::{Entry, Owner};
use crate::fields::set;

pub(super) struct Conflicts<'a>(Vec<(&'a Owner, Value)>);

impl<'a> Conflicts<'a> {
    pub(super) fn between(changes: &Changes, others: &'a [Entry]) -> Conflicts<'a> {
        let contested = |entry: &'a Entry| {
            let fields = set::intersection(&entry.fields, &changes.in_version(&entry.owner.api_version)?.written);
            fields.is_set().then_some((&entry.owner, fields))
        };
        Conflicts(others.iter().filter_map(contested).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn excuse(&mut self, excused: &Value) {
        self.0.retain_mut(|(_, fields)| {
            *fields = set::difference(fields, excused);
            fields.is_set()
        });
    }

    pub(super) fn into_result(mut self) -> Result<(), Status> {
        self.0.sort_by_key(|(owner, _)| owner.identity());
        let (mut causes, mut lines) = (Vec::new(), Vec::new());
        for (owner, fields) in &self.0 {
            let owner = describe(owner);
            lines.push(format!("conflicts with {owner}:"));
            for field in set::paths(fields) {
                lines.push(format!("- {field}"));
                causes.push(Cause {
                    reason: "FieldManagerConflict".into(),
                    message: format!("conflict with {owner}"),
                    field,
                });
            }
        }
        let message = match causes.as_slice() {
            [] => return Ok(()),
            [only] => format!("Apply failed with 1 conflict: {}: {}", only.message, only.field),
            _ => format!("Apply failed with {} conflicts: {}", causes.len(), lines.join("\n")),
        };
        Err(causes.into_iter().fold(Status::new(409, "Conflict", message), Status::with_cause))
    }
}

fn describe(owner: &Owner) -> String {
    let mut text = quote(&owner.name);
    if !owner.subresource.is_empty() {
        text = format!("{text} with subresource {}", quote(&owner.subresource));
    }
    if owner.applies { text } else { format!("{text} using {}", owner.api_version) }
}
