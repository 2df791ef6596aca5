//! MutatingAdmissionPolicy and its binding.

use coracle_cel::{Environment, Purpose};
use coracle_object::Value;

use super::{binding, policy};
use crate::check::At;
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Alias, Kind, Write};

const ALIASES: &[Alias] = &[
    Alias::same_fields("admissionregistration.k8s.io/v1beta1"),
    Alias::same_fields("admissionregistration.k8s.io/v1alpha1"),
];

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("admissionregistration.v1.MutatingAdmissionPolicySpec", default_spec),
    ("admissionregistration.v1beta1.MutatingAdmissionPolicySpec", default_spec),
    ("admissionregistration.v1alpha1.MutatingAdmissionPolicySpec", default_spec),
    ("admissionregistration.v1alpha1.ParamRef", |reference| reference.set_default("parameterNotFoundAction", "Deny")),
];

pub(super) static POLICY: Kind = Kind {
    name: "MutatingAdmissionPolicy",
    aliases: ALIASES,
    validate_create: validate_policy,
    validate_update: validate_policy,
    columns: &[
        NAME,
        Column::integer("Mutations", "The number of mutations.", |it, _| it.at("spec.mutations").items().len().into()),
        policy::PARAM_KIND,
        AGE,
    ],
    ..super::BASE
};

pub(super) static BINDING: Kind = Kind {
    name: "MutatingAdmissionPolicyBinding",
    aliases: ALIASES,
    validate_create: validate_binding,
    validate_update: validate_binding,
    columns: binding::COLUMNS,
    ..super::BASE
};

fn default_spec(spec: &mut Value) {
    spec.set_default("failurePolicy", "Fail");
}

fn validate_policy(policy: At, _: &Write) {
    let (spec, mut environment) = (policy.field("spec"), policy::common(policy));
    spec.field("matchConstraints").with(no_deletes);
    let mutations = spec.field("mutations").required_because("mutations must contain at least one item");
    mutations.each(|each| mutation(each, &mut environment));
    spec.field("reinvocationPolicy").required().one_of(&["IfNeeded", "Never"]);
}

fn validate_binding(binding: At, _: &Write) {
    binding.with(binding::common).down("spec.matchResources").with(no_deletes);
}

/// Upstream reports each operation without its rule's index or its own.
fn no_deletes(matched: At) {
    for rule in matched.field("resourceRules").items().map(At::unnamed) {
        rule.field("operations").each(|verb| verb.unnamed().one_of(&["*", "CONNECT", "CREATE", "UPDATE"]));
    }
}

fn mutation(mutation: At, environment: &mut Environment) {
    let patch_type = mutation.field("patchType").required().one_of(&["ApplyConfiguration", "JSONPatch"]).str();
    let (own, other, purpose) = match patch_type {
        "ApplyConfiguration" => ("applyConfiguration", "jsonPatch", Purpose::ApplyConfiguration),
        "JSONPatch" => ("jsonPatch", "applyConfiguration", Purpose::JsonPatch),
        _ => return,
    };
    let patch = mutation.field(own).required_pointer(&format!("must be specified when patchType is {patch_type}"));
    let expression = patch.field("expression").not_blank("");
    expression.compiles(expression.str().trim(), |source| environment.compile(source, purpose));
    let other_patch = mutation.field(other).if_set();
    other_patch
        .invalid_as(format!("{{{other}}}"), format_args!("must not be specified when patchType is {patch_type}"));
}
