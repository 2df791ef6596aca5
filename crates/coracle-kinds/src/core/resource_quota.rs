//! ResourceQuota.

use std::collections::BTreeSet;

use coracle_object::{Value, names};

use crate::check::resources::{self, amount, is_standard_for_quota};
use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME, joined};
use crate::{Kind, Part, Traits};

const COMPUTE: &[&str] = &["pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"];

/// Each scope, and the standard resources that a quota with it may limit.
const SCOPES: [(&str, &[&str]); 7] = [
    ("BestEffort", &["pods"]),
    ("NotBestEffort", COMPUTE),
    ("Terminating", COMPUTE),
    ("NotTerminating", COMPUTE),
    ("CrossNamespacePodAffinity", COMPUTE),
    ("PriorityClass", COMPUTE),
    ("VolumeAttributesClass", &["persistentvolumeclaims", "requests.storage"]),
];

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("core.v1.ResourceQuotaSpec", |spec| resources::round_up_fields(spec, &["hard"])),
    ("core.v1.ResourceQuotaStatus", |status| resources::round_up_fields(status, &["hard", "used"])),
];

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "ResourceQuota",
    traits: Traits { returns_deleted: true, ..Traits::USUAL },
    validate_create: |quota, _| {
        metadata::standard(quota, names::dns_subdomain);
        spec(quota.field("spec"));
    },
    validate_update: |quota, _| {
        let scopes = quota.with(metadata::standard_update).field("spec").with(spec).field("scopes");
        scopes.ensure(BTreeSet::from_iter(scopes.strings()) == scopes.old().strings().collect(), "field is immutable");
    },
    parts: &[Part {
        validate: |quota, _| {
            metadata::standard_update(quota);
            resources::list(quota.down("status.hard"), resources::quota_resource_name);
            resources::list(quota.down("status.used"), resources::quota_resource_name);
        },
        ..Part::STATUS
    }],
    columns: &[
        NAME,
        Column::string("Request", "What is used of each quota but those on limits.", |quota, _| usage(quota, false)),
        Column::string("Limit", "What is used of each quota on limits.", |quota, _| usage(quota, true)),
        AGE,
    ],
    ..Kind::BASE
};

fn usage(quota: &Value, of_limits: bool) -> Value {
    let status = &quota["status"];
    let shown = status["hard"].map().iter().filter(|(name, _)| name.starts_with("limits.") == of_limits);
    let shown = shown.map(|(name, most)| format!("{name}: {}/{}", amount(&status["used"][name]), most.str()));
    joined(shown, ", ").into()
}

fn spec(spec: At) {
    let (scopes, selector) = (spec.field("scopes"), spec.field("scopeSelector"));
    resources::list(spec.field("hard"), resources::quota_resource_name);
    let misfits = SCOPES.map(|(scope, allowed)| {
        let names = spec["hard"].map().keys();
        (scope, names.filter(|name| is_standard_for_quota(name) && !allowed.contains(&name.as_str())).count())
    });
    let check_scope =
        |scope: &str, when_unknown: At, when_misapplied: At| match misfits.iter().find(|(known, _)| *known == scope) {
            None => when_unknown.invalid("unsupported scope"),
            Some((_, count)) => (0..*count)
                .take_while(|_| !spec.is_silent())
                .for_each(|_| when_misapplied.invalid("unsupported scope applied to resource")),
        };
    scopes.strings().for_each(|scope| check_scope(scope, scopes, scopes));
    no_opposites(scopes, scopes.strings().collect());

    let rules = selector.field("matchExpressions").each(|rule| {
        let scope = rule.unnamed().field("scopeName");
        check_scope(scope.str(), scope, selector.under("matchExpressions"));
        requirement(rule.unnamed());
    });
    let selected = rules.value().items().iter().map(|rule| rule["scopeName"].str());
    no_opposites(scopes.named("scopeSelector.matchExpressions"), selected.collect());
}

fn no_opposites(at: At, scopes: BTreeSet<&str>) {
    for pair in [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]] {
        at.ensure(!pair.iter().all(|scope| scopes.contains(scope)), "conflicting scopes");
    }
}

fn requirement(rule: At) {
    let (operator, values) = (rule.field("operator"), rule.field("values"));
    let has_no_values = SCOPES[..5].iter().any(|(scope, _)| rule["scopeName"] == *scope);
    operator.when(has_no_values).ensure(
        operator.str() == "Exists",
        "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity",
    );
    match operator.str() {
        "In" | "NotIn" => {
            values.required_because("must be at least one value when `operator` is 'In' or 'NotIn' for scope selector");
        }
        "Exists" | "DoesNotExist" => {
            values
                .optional()
                .invalid("must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector");
        }
        _ => operator.invalid("not a valid selector operator"),
    }
}
