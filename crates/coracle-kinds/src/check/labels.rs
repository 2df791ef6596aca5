//! Labels, annotations and label selectors, wherever they appear.

use coracle_object::names;

use super::At;

const MOST_ANNOTATION_BYTES: usize = 256 * 1024;

pub fn labels(map: At) {
    for (key, value) in map.value().map().iter() {
        names::qualified_name(key).iter().for_each(|problem| map.invalid_as(key, problem));
        names::label_value(value.str()).iter().for_each(|problem| map.invalid_as(value, problem));
    }
}

pub fn annotations(map: At) {
    for key in map.value().map().keys() {
        names::qualified_name(&key.to_lowercase()).iter().for_each(|problem| map.invalid_as(key, problem));
    }
    annotations_size(map);
}

pub(crate) fn annotations_size(map: At) {
    let bytes: usize = map.map().iter().map(|(key, value)| key.len() + value.str().len()).sum();
    map.when(bytes > MOST_ANNOTATION_BYTES).too_long(MOST_ANNOTATION_BYTES);
}

/// A `metav1.LabelSelector`.
pub fn selector(selector: At) {
    selector.field("matchLabels").with(labels);
    selector.field("matchExpressions").each(|requirement| {
        let operator = requirement.field("operator");
        operator.ensure(
            matches!(operator.str(), "In" | "NotIn" | "Exists" | "DoesNotExist"),
            "not a valid selector operator",
        );
        requirement.with(values_suit_operator).with(requirement_syntax);
    });
}

pub(crate) fn values_suit_operator(requirement: At) {
    let values = requirement.field("values");
    match requirement["operator"].str() {
        "In" | "NotIn" => _ = values.required_because("must be specified when `operator` is 'In' or 'NotIn'"),
        "Exists" | "DoesNotExist" => {
            values.optional().forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        _ => {}
    }
}

pub(crate) fn requirement_syntax(requirement: At) {
    requirement.field("key").is(names::qualified_name);
    requirement.field("values").each(|value| _ = value.is(names::label_value));
}
