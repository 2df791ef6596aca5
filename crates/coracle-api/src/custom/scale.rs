//! Apply, on the scale subresource of a custom resource.

use coracle_object::{Status, Value};

use crate::write::has_same_content;

/// Upstream cannot convert the Scale of a custom resource once apply has taken it apart. So only an apply that finds an
/// owner, and changes nothing, succeeds.
pub(super) fn check_applied(
    live: &Value,
    configuration: &Value,
    applied: Result<Value, Status>,
) -> Result<Value, Status> {
    let refusal = |stage: &str, name: &str| {
        Status::unexplained(format!(
            "{stage} object ({name}; autoscaling/v1, Kind=Scale) to proper version: \
             request to convert CR to an invalid group/version: autoscaling/v1"
        ))
    };
    if live.at("metadata.managedFields").is_null() {
        return Err(refusal("failed to create manager for existing fields: failed to convert live", "/"));
    }
    let applied = applied?;
    if !has_same_content(&applied, live) {
        let meta = configuration.meta();
        return Err(refusal("failed to convert new", &format!("{}/{}", meta.namespace(), meta.name())));
    }
    Ok(applied)
}
