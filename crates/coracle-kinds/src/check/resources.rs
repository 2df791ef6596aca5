//! Names and amounts of resources such as `cpu` and `example.com/gpu`.

use coracle_object::names::{self, Problems};
use coracle_object::{Quantity, Value};

use super::At;

pub(crate) const HUGE_PAGES: &str = "hugepages-";
const REQUESTED_HUGE_PAGES: &str = "requests.hugepages-";

/// What a container may ask for, beside huge pages and extended resources.
const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// The objects that a quota can count.
const COUNTED: [&str; 9] = [
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];

pub(crate) fn is_standard_for_quota(name: &str) -> bool {
    let compute = name.strip_prefix("requests.").or(name.strip_prefix("limits.")).unwrap_or(name);
    let huge_pages = name.starts_with(HUGE_PAGES) || name.starts_with(REQUESTED_HUGE_PAGES);
    COMPUTE.contains(&compute) || COUNTED.contains(&name) || name == "requests.storage" || huge_pages
}

/// Defined by Kubernetes itself.
pub(crate) fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// Defined by a device plugin or an operator.
pub fn is_extended(name: &str) -> bool {
    !is_native(name) && !name.starts_with("requests.") && names::qualified_name(&format!("requests.{name}")).is_empty()
}

/// Whether a request may be less than its limit.
pub(crate) fn can_overcommit(name: &str) -> bool {
    is_native(name) && !name.starts_with(HUGE_PAGES)
}

/// Any resource's name.
pub fn name(text: &str) -> Problems {
    let mut problems = names::qualified_name(text);
    if problems.is_empty() && !text.contains('/') && text != "storage" && !is_standard_for_quota(text) {
        problems.push("must be a standard resource type or fully qualified".to_owned());
    }
    problems
}

pub fn container_resource_name(text: &str) -> Problems {
    let mut problems = name(text);
    if !text.contains('/') && !COMPUTE.contains(&text) && !text.starts_with(HUGE_PAGES) {
        problems.push("must be a standard resource for containers".to_owned());
    } else if !is_native(text) && !is_extended(text) {
        problems.push("doesn't follow extended resource name standard".to_owned());
    }
    problems
}

pub(crate) fn quota_resource_name(text: &str) -> Problems {
    let mut problems = name(text);
    if !text.contains('/') && !is_standard_for_quota(text) {
        problems.push("must be a standard resource for quota".to_owned());
    }
    problems
}

/// The quantity, or zero where there is none.
pub fn amount(value: &Value) -> Quantity {
    value.quantity().unwrap_or_default()
}

pub(crate) fn non_negative_quantity(at: At) {
    at.ensure(!amount(&at).is_negative(), "must be greater than or equal to 0");
}

pub(crate) fn positive_quantity(at: At) {
    at.when(amount(&at).nanos() <= 0).invalid_as(amount(&at), "must be greater than zero");
}

/// An amount of the named resource: some come only in whole units.
pub(crate) fn quantity_of(name: &str, at: At) {
    non_negative_quantity(at);
    let fractional = !amount(&at).round_up_to_milli().is_whole();
    at.ensure(!(fractional && (COUNTED.contains(&name) || is_extended(name))), "must be an integer");
}

/// A `ResourceList` whose keys follow `name_rule`.
pub fn list(list: At, name_rule: fn(&str) -> Problems) {
    for (name, entry) in list.entries() {
        entry.text_is(name, name_rule);
        quantity_of(name, entry);
    }
}

/// The default of every `ResourceList`: nothing finer than a thousandth.
fn round_up(list: &mut Value) {
    for (name, written) in list.map().clone().iter() {
        let exact = amount(written);
        if exact.round_up_to_milli() != exact {
            list.set(name, exact.round_up_to_milli());
        }
    }
}

/// [`round_up`] for each of a struct's lists.
pub(crate) fn round_up_fields(parent: &mut Value, fields: &[&str]) {
    fields.iter().for_each(|field| parent.edit(field, round_up));
}

/// Warns of a size such as `100m`, which was probably meant as `100M`.
pub(crate) fn fractional_bytes(size: At) {
    size.when(!amount(&size).round_up_to_milli().is_whole())
        .warn(format_args!(r#"fractional byte value "{}" is invalid, must be an integer"#, size.str()));
}

/// Gives one of a struct's lists an entry for `name`, unless it has one.
pub(crate) fn add_missing(parent: &mut Value, list: &str, name: &str, quantity: impl Into<Value>) {
    if parent[list][name].is_null() {
        parent[list].set(name, quantity);
    }
}
