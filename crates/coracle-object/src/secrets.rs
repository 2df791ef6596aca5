//! Where a Secret's values are.

use crate::Value;
use crate::text::from_base64;
use crate::well_known::{ACCOUNT_NAME, ACCOUNT_UID};

/// Each value in base64, and as text if it is text.
pub fn values(secret: &Value) -> Vec<String> {
    let encoded = secret["data"].map().values().map(Value::str);
    let decoded = encoded.clone().filter_map(|text| String::from_utf8(from_base64(text)?).ok());
    decoded.chain(encoded.map(str::to_owned)).filter(|value| !value.is_empty()).collect()
}

/// The keys of the annotations that may repeat a value. Tools keep whole copies of an object there, old ones too.
pub fn repeating_annotations(secret: &Value) -> Vec<String> {
    let values = values(secret);
    let may_repeat = |text: &str| {
        let may_be_a_copy = text.contains(['{', '\n']) || text.len() > 128;
        may_be_a_copy || values.iter().any(|value| text.contains(value.as_str()))
    };
    // These hold the names of other objects, and a value such as a database's name is often one of those too.
    let is_a_name = |key: &str| [ACCOUNT_NAME, ACCOUNT_UID].contains(&key) || key.starts_with("meta.helm.sh/release-");
    let repeating = secret.meta().annotations().iter().filter(|(key, text)| !is_a_name(key) && may_repeat(text.str()));
    repeating.map(|(key, _)| key.to_string()).collect()
}
