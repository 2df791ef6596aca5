//! The fields in which two states of an object differ.

use coracle_object::text::quote;
use coracle_object::well_known::{LAST_APPLIED, REVISION, REVISION_HISTORY};
use coracle_object::{Map, Value};

use crate::Field;

/// They follow from other changes.
const DERIVED_METADATA: [&str; 3] = ["generation", "managedFields", "resourceVersion"];
const DERIVED_ANNOTATIONS: [&str; 6] = [
    LAST_APPLIED,
    REVISION,
    REVISION_HISTORY,
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "deprecated.daemonset.template.generation",
];

/// Of the status, only the phase counts, unless `with_status`.
pub(crate) fn changed_fields(before: &Value, after: &Value, with_status: bool) -> Vec<Field> {
    let [before, after] = [before, after].map(|object| {
        let mut object = object.clone();
        object["metadata"].map_mut().retain(|key, _| !DERIVED_METADATA.contains(&key.as_str()));
        object["metadata"]["annotations"].map_mut().retain(|key, _| !DERIVED_ANNOTATIONS.contains(&key.as_str()));
        object["status"].map_mut().retain(|key, _| with_status || key == "phase");
        object
    });
    let mut fields = Vec::new();
    compare("", &before, &after, &mut fields);
    fields
}

fn compare(path: &str, before: &Value, after: &Value, fields: &mut Vec<Field>) {
    if before == after {
        return;
    }
    // A part that comes or goes is shown whole, but these key by key.
    let is_a_table = ["labels", "annotations", "data", "binaryData"].contains(&path.rsplit('.').next().unwrap_or(path));
    let is_map = |value: &Value| value.as_map().is_some() || (value.is_null() && is_a_table);
    if is_map(before) && is_map(after) {
        for key in keys(before.map(), after.map()) {
            let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            let step = if is_plain { format!("{path}.{key}") } else { format!("{path}[{}]", quote(key)) };
            compare(step.trim_start_matches('.'), &before[key], &after[key], fields);
        }
    } else if let Some((before, after)) = by_name(before).zip(by_name(after)).filter(|(old, new)| old != new) {
        for name in keys(&before, &after) {
            let [before, after] = [&before, &after].map(|items| items.get(name).unwrap_or(Value::null()));
            compare(&format!("{path}[{name}]"), before, after, fields);
        }
    } else if before.items().len() == after.items().len() && before[0].as_map().is_some() {
        let pairs = before.items().iter().zip(after.items()).enumerate();
        pairs.for_each(|(index, (before, after))| compare(&format!("{path}[{index}]"), before, after, fields));
    } else {
        fields.push(Field { path: path.to_owned(), before: before.clone(), after: after.clone() });
    }
}

fn keys<'a>(before: &'a Map, after: &'a Map) -> impl Iterator<Item = &'a str> {
    before.keys().chain(after.keys().filter(|key| !before.contains_key(key))).map(|key| key.as_str())
}

/// A list whose items have names that differ.
fn by_name(list: &Value) -> Option<Map> {
    let named: Map = list.items().iter().filter_map(|item| Some((item["name"].as_str()?, item))).collect();
    (named.len() == list.items().len() && (list.is_null() || list.as_list().is_some())).then_some(named)
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    #[test]
    fn a_field_is_named_by_its_keys_and_by_the_names_in_its_lists() {
        let container =
            |image: &str, env: Value| value!({ "name": "web", "image": image, "env": env, "args": [image] });
        let before = value!({
            "metadata": { "generation": 1 },
            "spec": { "containers": [container("web:1", Value::Null)], "ports": [{ "port": 80 }] },
            "status": { "phase": "Bound", "replicas": 1 },
        });
        let after = value!({
            "metadata": { "generation": 2, "labels": { "app.kubernetes.io/version": "2" } },
            "spec": { "containers": [container("web:2", value!([{ "name": "A", "value": "1" }]))], "ports": [{ "port": 81 }] },
            "status": { "phase": "Released", "replicas": 2 },
        });
        let paths: Vec<_> = changed_fields(&before, &after, false).into_iter().map(|field| field.path).collect();
        assert_eq!(
            paths,
            [
                "metadata.labels[\"app.kubernetes.io/version\"]",
                "spec.containers[web].args",
                "spec.containers[web].image",
                "spec.containers[web].env[A]",
                "spec.ports[0].port",
                "status.phase",
            ]
        );
    }
}
