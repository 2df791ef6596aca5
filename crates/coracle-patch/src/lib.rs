//! JSON, merge and strategic patches; server-side apply and field ownership.
//!
//! Each type of patch has its own module. For server-side apply, start at `manager.rs`, which keeps managedFields with
//! the field sets of `fields`.
//!
//! Every result shares what it did not touch with the live object.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod fields;
mod json_patch;
mod manager;
mod merge_patch;
mod mismatch;
mod mutation;
mod strategic;
mod zip;

use coracle_object::{Status, Value};

pub use json_patch::{explained_json_patch, json_patch};
pub use manager::{
    Manager, ReplicasPath, Versions, check_managed_fields, fields_taken, keep_times_if_unchanged, owners_from_scale,
    owners_to_scale, validate_field_manager, validate_managed_fields,
};
pub use merge_patch::merge_patch;
pub use mismatch::type_mismatch;
pub use mutation::{mutate_by_configuration, mutate_by_json_patch};
pub use strategic::strategic_patch;

/// Upstream's answer to a well-formed patch that does not fit the object. It does not say why.
fn rejected() -> Status {
    let mut status = Status::new(422, "Invalid", "the server rejected our request due to an error in our request");
    status.details = Value::empty_map();
    status
}
