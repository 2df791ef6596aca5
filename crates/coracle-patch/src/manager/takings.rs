//! What a write took from other managers.

use coracle_object::{Str, Value};

use super::managed_fields;
use crate::fields::set;

/// Each field that a manager other than `writer` owned in `old` and does not in `new`, with that manager.
pub fn fields_taken<'a>(old: &'a Value, new: &'a Value, writer: &'a str) -> impl Iterator<Item = (Str, String)> + 'a {
    let (before, after) = (managed_fields(old), managed_fields(new));
    // Clearing the entries changes no field.
    let compared = if before.is_same(after) || after.is_null() { &[] } else { before.items() };
    let is_kept = |entry: &Value| after.items().iter().any(|now| now.is_same(entry));
    compared.iter().filter(move |entry| !is_kept(entry) && entry["manager"] != writer).flat_map(|entry| {
        let same_manager = after.items().iter().filter(|now| now["manager"] == entry["manager"]);
        let lost = same_manager.fold(entry["fieldsV1"].clone(), |lost, now| set::difference(&lost, &now["fieldsV1"]));
        set::paths(&lost).into_iter().map(|path| (entry["manager"].to_str(), path))
    })
}
