//! The two patches of a MutatingAdmissionPolicy.

use coracle_object::Value;
use coracle_schema::Shape;

use crate::explained_json_patch;
use crate::fields::check::{Repeats, check};
use crate::fields::merge::merge;
use crate::json_patch::TEST_FAILED;

/// Merges as an apply does, but for no manager, and so removes nothing.
pub fn mutate_by_configuration(shape: &Shape, live: &Value, configuration: &Value) -> Result<Value, String> {
    check(shape, configuration, Repeats::Refused)
        .map_err(|why| format!("error applying patch: failed to convert patch object to typed object: {why}"))?;
    let mut atomic = Vec::new();
    find_atomic(shape, configuration, "", &mut atomic);
    if !atomic.is_empty() {
        let paths = atomic.join(", ");
        return Err(format!(
            "error applying patch: invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {paths}"
        ));
    }
    Ok(merge(shape, live, configuration))
}

/// A `test` that fails leaves the object as it is.
pub fn mutate_by_json_patch(live: &Value, patch: &Value) -> Result<Value, String> {
    match explained_json_patch(live, patch) {
        Err(why) if why.starts_with("testing value") && why.ends_with(TEST_FAILED) => Ok(live.clone()),
        outcome => outcome.map_err(|why| format!("JSON Patch: {why}")),
    }
}

/// Setting one of these would delete whatever of it the policy's author did not think of.
fn find_atomic(shape: &Shape, value: &Value, path: &str, found: &mut Vec<String>) {
    if shape.is_atomic() && value.is_set() {
        found.push(path.to_owned());
    }
    match shape {
        Shape::List(list) => {
            for (index, item) in value.items().iter().enumerate() {
                find_atomic(&list.item, item, &format!("{path}[{index}]"), found);
            }
        }
        Shape::Struct(fields) => {
            for (field, child) in value.map().iter().filter_map(|(key, child)| Some((fields.field(key)?, child))) {
                find_atomic(&field.shape, child, &format!("{path}.{}", field.name), found);
            }
        }
        _ => {}
    }
}
