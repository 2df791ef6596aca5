//! Checks on managers' names, and on entries that others wrote.

use coracle_object::text::is_printable;
use coracle_object::{ErrorKind, FieldError, Value};

use super::entries;

/// Whether managedFields can still be read. If a mutating webhook leaves them otherwise, its change to them is undone.
pub fn check_managed_fields(entries: &Value) -> Result<(), String> {
    entries::parse(entries).map(drop)
}

fn too_long(text: &str, limit: usize, path: &str) -> Option<FieldError> {
    (text.len() > limit)
        .then(|| FieldError::new(ErrorKind::TooLong, path, format!("may not be more than {limit} bytes")))
}

/// Checks the `fieldManager` option, or an entry's `manager`.
pub fn validate_field_manager(name: &str, path: &str) -> Vec<FieldError> {
    if name.len() <= 128 && name.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Vec::new();
    }
    // Each error repeats the name, so an overlong one is not read to its end.
    let unprintable = name.char_indices().take(256).filter(|&(_, character)| !is_printable(character));
    let invalid = unprintable.map(|(position, character)| {
        let detail = format!("invalid character U+{:04X} (at position {position})", u32::from(character));
        FieldError::invalid(path, name, detail)
    });
    too_long(name, 128, path).into_iter().chain(invalid).collect()
}

/// Checks the managedFields at `path`, as a part of an object's metadata.
pub fn validate_managed_fields(entries: &Value, path: impl Fn() -> String) -> Vec<FieldError> {
    let mut errors = Vec::new();
    for (index, entry) in entries.items().iter().enumerate() {
        let at = |field: &str| format!("{}[{index}].{field}", path());
        let [operation, format, manager, subresource] =
            ["operation", "fieldsType", "manager", "subresource"].map(|key| entry[key].str());
        if !matches!(operation, "Apply" | "Update") {
            errors.push(FieldError::invalid(at("operation"), operation, "must be `Apply` or `Update`"));
        }
        if !matches!(format, "" | "FieldsV1") {
            errors.push(FieldError::invalid(at("fieldsType"), format, "must be `FieldsV1`"));
        }
        if !validate_field_manager(manager, "").is_empty() {
            errors.extend(validate_field_manager(manager, &at("manager")));
        }
        errors.extend(too_long(subresource, 256, "").map(|error| FieldError { path: at("subresource"), ..error }));
    }
    errors
}
