//! Keeps a Secret's values out of sight.

use coracle_object::Value;
use coracle_object::text::from_base64;

const HIDDEN: &str = "<hidden>";

/// Hides the data, and each annotation that may repeat it: tools keep whole copies of an object there, old ones too.
pub(super) fn hide_values(secret: &mut Value) {
    let encoded: Vec<String> = secret["data"].map().values().map(|value| value.str().to_owned()).collect();
    let decoded = encoded.iter().filter_map(|text| String::from_utf8(from_base64(text)?).ok());
    let values: Vec<String> = decoded.chain(encoded.iter().cloned()).filter(|value| !value.is_empty()).collect();
    secret.edit("data", |data| data.map_mut().iter_mut().for_each(|(_, value)| *value = HIDDEN.into()));
    secret["metadata"].edit("annotations", |annotations| {
        for (_, note) in annotations.map_mut().iter_mut() {
            let text = note.str();
            let may_be_a_copy = text.contains(['{', '\n']) || text.len() > 128;
            if may_be_a_copy || values.iter().any(|value| text.contains(value.as_str())) {
                *note = HIDDEN.into();
            }
        }
    });
}
