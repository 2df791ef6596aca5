//! What the first round of mutating admission leaves for the second, which is run if a policy or a webhook has changed
//! the object.

use coracle_object::{Status, Str, Value};
use coracle_patch::check_managed_fields;
use coracle_schema::Stage;

use crate::Request;

#[derive(Default)]
pub(crate) struct Reinvocation {
    pub(super) is_second_round: bool,
    /// The object before the first such change.
    unchanged: Option<Value>,
    /// Each policy with `reinvocationPolicy: IfNeeded` that has run, with its binding and its parameter's UID.
    pub(super) policies: Vec<[Str; 3]>,
    /// Each such webhook that has been called, by its configuration and its name, and the last change that it has seen.
    pub(super) webhooks: Vec<([Str; 2], usize)>,
    /// How many changes there have been.
    pub(super) changes: usize,
    /// The object as the webhooks left it.
    pub(super) after_webhooks: Value,
}

impl Reinvocation {
    /// Any patch loses the empty lists that its author was not shown, which is no change.
    pub(super) fn replace(&mut self, request: &Request, object: &mut Value, patched: Value) -> Result<(), Status> {
        let before = std::mem::replace(object, patched);
        if request.at_stage(Stage::Stored, before.clone())? != request.at_stage(Stage::Stored, object.clone())? {
            self.changes += 1;
            self.unchanged.get_or_insert(before);
        }
        Ok(())
    }

    pub fn begin_second_round(&mut self) -> bool {
        self.is_second_round = self.unchanged.is_some();
        self.is_second_round
    }

    pub fn restore_managed_fields(self, request: &Request, object: &mut Value) {
        if let Err(problem) = check_managed_fields(object.at("metadata.managedFields")) {
            object.set_at("metadata.managedFields", self.unchanged.unwrap_or_default().at("metadata.managedFields"));
            request.warn(format!(
                ".metadata.managedFields was in an invalid state after admission; this could be caused by an outdated \
                 mutating admission controller; please fix your requests: {problem}"
            ));
        }
    }
}
