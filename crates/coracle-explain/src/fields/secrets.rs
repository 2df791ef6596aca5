//! Keeps a Secret's values out of sight.

use coracle_object::{Value, secrets};

const HIDDEN: &str = "<hidden>";

pub(super) fn hide_values(secret: &mut Value) {
    for key in secrets::repeating_annotations(secret) {
        secret["metadata"]["annotations"].set(&key, HIDDEN);
    }
    secret.edit("data", |data| data.map_mut().iter_mut().for_each(|(_, value)| *value = HIDDEN.into()));
}
