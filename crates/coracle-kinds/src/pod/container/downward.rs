//! The facts about a Pod that its containers may read.

use coracle_object::names;

use crate::check::At;
use crate::check::resources::{HUGE_PAGES, amount};

pub(super) const VARIABLE_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
pub(crate) const FILE_FIELDS: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];

/// Fields that are recognised, and then refused everywhere.
const UNREADABLE_FIELDS: &[&str] = &["spec.restartPolicy", "spec.schedulerName", "status.phase"];

const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_DIVISORS: &str = "1, 1k, 1M, 1G, 1T, 1P, 1E, 1Ki, 1Mi, 1Gi, 1Ti, 1Pi, 1Ei";

/// An `ObjectFieldSelector`.
pub(crate) fn field(selector: At, readable: &[&str]) {
    let path = selector.field("fieldPath").required();
    let text = if path.str() == "spec.host" { "spec.nodeName" } else { path.str() };
    let refuse = |why: &str, subject: &str| path.invalid(format_args!("error converting fieldPath: {why}: {subject}"));
    let known = [VARIABLE_FIELDS, FILE_FIELDS, UNREADABLE_FIELDS].iter().any(|fields| fields.contains(&text));
    match text.strip_suffix("']").and_then(|text| text.split_once("['")).filter(|(map, _)| !map.is_empty()) {
        _ if selector["apiVersion"] != "v1" => refuse("unsupported pod version", selector["apiVersion"].str()),
        Some(("metadata.annotations", key)) => _ = selector.text_is(&key.to_lowercase(), names::qualified_name),
        Some(("metadata.labels", key)) => _ = selector.text_is(key, names::qualified_name),
        Some(_) => refuse("field label does not support subscript", text),
        None if known => _ = path.holding(&text.into()).one_of(readable),
        None => refuse("field label not supported", text),
    }
}

/// A `ResourceFieldSelector`. In a volume, it must say which container it means.
pub(crate) fn resource(selector: At, in_volume: bool) {
    let name = selector["resource"].str();
    let kind = name.strip_prefix("limits.").or(name.strip_prefix("requests.")).unwrap_or_default();
    let selector_with_container = selector.passes(|at| at.when(in_volume).requires(&["containerName"]));
    selector_with_container.field("resource").required().when(!kind.starts_with(HUGE_PAGES)).one_of(RESOURCES);
    let (divisors, noun) = match kind {
        "cpu" => ("1m and 1", "cpu"),
        "memory" => (BYTE_DIVISORS, "memory"),
        "ephemeral-storage" => (BYTE_DIVISORS, "local ephemeral storage"),
        _ if kind.starts_with(HUGE_PAGES) => (BYTE_DIVISORS, "hugepages"),
        _ => return,
    };
    let divisor = selector.field("divisor");
    divisor
        .when(!amount(&divisor).is_zero() && !divisors.split([',', ' ']).any(|allowed| allowed == divisor.str()))
        .invalid_as(name, format_args!("only divisor's values {divisors} are supported with the {noun} resource"));
}
