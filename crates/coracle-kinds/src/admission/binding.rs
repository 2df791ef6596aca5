//! ValidatingAdmissionPolicyBinding.

use coracle_object::{Value, names};
use rustc_hash::FxHashSet;

use super::matching;
use crate::check::{At, labels, metadata};
use crate::table::{AGE, Column, NAME, selector_struct};
use crate::{Kind, Write};

pub(super) static KIND: Kind = Kind {
    name: "ValidatingAdmissionPolicyBinding",
    validate_create: validate,
    validate_update: validate,
    columns: COLUMNS,
    ..super::BASE
};

pub(super) const COLUMNS: &[Column] = &[
    NAME,
    Column::string("PolicyName", "The policy that it applies.", |binding, _| binding.at("spec.policyName").clone()),
    Column::string("ParamRef", "The policy's parameters.", |binding, _| parameters(binding.at("spec.paramRef")).into()),
    AGE,
];

fn parameters(reference: &Value) -> String {
    match (reference["name"].as_str(), reference.get("selector")) {
        (Some(name), _) => format!("{}/{name}", reference["namespace"].as_str().unwrap_or("*")),
        (None, Some(selector)) => selector_struct(selector),
        (None, None) => "<unset>".to_owned(),
    }
}

/// What holds for the binding of a mutating policy too.
pub(super) fn common(binding: At) {
    metadata::with_any_finalizers(binding, names::dns_subdomain);
    let spec = binding.field("spec");
    spec.field("policyName").required().is(names::dns_subdomain);
    spec.field("paramRef").if_set().with(parameter_reference);
    spec.field("matchResources").if_set().with(matching::resources);
}

fn validate(binding: At, _: &Write) {
    let mut seen = FxHashSet::default();
    let actions = binding
        .with(common)
        .down("spec.validationActions")
        .required_because("at least one validation action is required");
    actions.each(|action| action.one_of(&["Audit", "Deny", "Warn"]).unique_in(&mut seen)).ensure(
        !(seen.contains("Deny") && seen.contains("Warn")),
        "must not contain both Deny and Warn (repeating the same validation failure information in the API response and headers serves no purpose)",
    );
}

fn parameter_reference(reference: At) {
    const EXCLUSIVE: &str = "name and selector are mutually exclusive";
    let (name, selector) = (reference.field("name").optional(), reference.field("selector").if_set());
    name.is(names::path_segment).when(selector.is_set()).forbidden(EXCLUSIVE);
    selector.with(labels::selector).when(name.is_set()).forbidden(EXCLUSIVE);
    reference.when(name.is_null() && selector.is_null()).missing("one of name or selector must be specified");
    reference.field("parameterNotFoundAction").required().one_of(&["Deny", "Allow"]);
}
