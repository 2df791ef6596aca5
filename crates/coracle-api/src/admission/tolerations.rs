//! Comparing and merging tolerations.

use coracle_object::Value;

/// Whether `wide` tolerates all that `narrow` does, and for as long.
pub(super) fn covers(wide: &Value, narrow: &Value) -> bool {
    let seconds = |toleration: &Value| toleration["tolerationSeconds"].as_int().unwrap_or(i64::MAX);
    // A missing operator means Equal, but upstream takes it for that only on the wide side.
    let takes_value =
        wide["operator"] == "Exists" || (narrow["operator"] == "Equal" && wide["value"] == narrow["value"]);
    let takes = |part: &str| wide[part].is_zero() || wide[part] == narrow[part];
    wide == narrow || (takes("key") && takes("effect") && takes_value && seconds(wide) >= seconds(narrow))
}

/// Adds tolerations to a Pod's, and then drops each one that another covers.
pub(super) fn merge(pod: &mut Value, more: &[Value]) {
    if more.is_empty() {
        return;
    }
    let mut merged: Vec<Value> = Vec::new();
    for toleration in pod.at("spec.tolerations").items().iter().chain(more) {
        if !merged.iter().any(|kept| covers(kept, toleration)) {
            merged.retain(|kept| !covers(toleration, kept));
            merged.push(toleration.clone());
        }
    }
    pod.set_at("spec.tolerations", merged);
}
