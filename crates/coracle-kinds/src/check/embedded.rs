//! JSON inside a string, such as an annotation's.

use std::sync::Arc;

use coracle_object::{Value, json};
use coracle_schema::{ListKind, ListShape, Shape, built_in, normalize};

use super::{At, Report};

/// Parses and normalises, or says why not.
pub(crate) fn decode(text: &str, shape: &Shape) -> Result<Value, String> {
    let mut value = json::from_slice(text.as_bytes()).map_err(|error| error.to_string())?;
    normalize(shape, &mut value, Value::null()).map_err(|error| error.to_string())?;
    Ok(value)
}

/// Checks an annotation that holds a list of the core type `item`, as some fields were before they were fields.
pub(crate) fn list_in_annotation(annotations: At, key: &str, item: &str, check: fn(At)) {
    if annotations[key].is_zero() {
        return;
    }
    let item = built_in(&format!("core.v1.{item}")).cloned().unwrap_or(Shape::Any);
    let shape = Shape::List(Arc::new(ListShape { item, kind: ListKind::Atomic }));
    match decode(annotations[key].str(), &shape) {
        // Upstream reads these into its internal types.
        Err(why) => annotations.invalid_as(key, why.replace("[]v1.", "[]core.")),
        Ok(list) => {
            let report = Report::new(&shape, false);
            check(report.root(&list, Value::null()).under(&annotations.path()).under(key));
            report.finish().errors.into_iter().for_each(|error| annotations.add(error));
        }
    }
}
