//! What admission is told of a delete.

use coracle_object::resources::PODS;
use coracle_object::{Status, Value};
use coracle_ownership::{Deletion, holds_contents, is_container};

use crate::admission::{Attempt, Operation};
use crate::{Api, DeleteOptions, Request};

/// What the client sent. For an item of a collection, the request is the collection's, and has no name.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub request: &'a Request,
    pub options: &'a DeleteOptions,
}

pub(super) struct Admission<'a> {
    request: &'a Request,
    options: DeleteOptions,
}

impl<'a> Asked<'a> {
    /// `None` for a delete that admission never hears of: that of a Pod whose grace period runs on, or of a
    /// namespace that is still being emptied.
    pub fn admission(self, live: &Value, deletion: &Deletion) -> Option<Admission<'a>> {
        let (resource, meta) = (&self.request.resource.name, live.meta());
        let is_in_grace = *resource == PODS && meta.deletion_grace_seconds().is_some_and(|left| left != 0);
        if *deletion == Deletion::Unchanged && (is_in_grace || holds_contents(resource, live)) {
            return None;
        }
        // The server fills in the options of a named request. Each item of a collection gets a copy of them.
        let (mut options, is_named) = (self.options.clone(), !self.request.name.is_empty());
        if is_named && is_container(resource) {
            options.uid = Some(meta.uid().into());
        }
        // The first delete of a container takes a way of its own.
        if is_named && (meta.is_terminating() || !is_container(resource)) {
            let grace = &mut options.request.grace_seconds;
            *grace = match deletion {
                Deletion::Mark(marked) | Deletion::Remove(marked) if *resource == PODS && !meta.is_terminating() => {
                    marked.meta().deletion_grace_seconds()
                }
                _ => grace.map(|seconds| if seconds < 0 { 1 } else { seconds }),
            };
        }
        Some(Admission { request: self.request, options })
    }
}

impl Admission<'_> {
    pub async fn judge(&self, api: &Api, live: &Value) -> Result<(), Status> {
        let attempt = Attempt::new(api, self.request, Operation::Delete, live);
        let attempt = Attempt { delete_options: Some(&self.options), ..attempt };
        attempt.mutate(&mut Value::Null).await?;
        attempt.validate(Value::null()).await
    }
}
