//! Node selectors, taints and tolerations.

use coracle_object::names;
use rustc_hash::FxHashSet;

use super::{At, labels};

const EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

/// A `NodeSelector`.
pub(crate) fn node_selector(selector: At) {
    let terms = selector.field("nodeSelectorTerms");
    terms.required_because("must have at least one node selector term").each(node_selector_term);
}

pub(crate) fn node_selector_term(term: At) {
    term.field("matchExpressions").each(|requirement| {
        label_requirement(requirement);
        requirement.field("values").each(|value| value.is(names::label_value));
    });
    term.field("matchFields").each(field_requirement);
}

/// A term whose values need not be label values, as in a preference.
pub(crate) fn lenient_node_selector_term(term: At) {
    term.field("matchExpressions").each(label_requirement);
    term.field("matchFields").each(field_requirement);
}

fn label_requirement(requirement: At) {
    let (operator, values) = (requirement.field("operator"), requirement.field("values"));
    match operator.str() {
        "In" | "NotIn" | "Exists" | "DoesNotExist" => labels::values_suit_operator(requirement),
        "Gt" | "Lt" => {
            values.when(values.len() != 1).missing("must be specified single value when `operator` is 'Lt' or 'Gt'");
        }
        _ => operator.invalid("not a valid selector operator"),
    }
    requirement.field("key").is(names::qualified_name);
}

fn field_requirement(requirement: At) {
    let (key, operator, values) =
        (requirement.field("key"), requirement.field("operator"), requirement.field("values"));
    let known = matches!(operator.str(), "In" | "NotIn");
    values
        .when(known && values.len() != 1)
        .missing("must be only one value when `operator` is 'In' or 'NotIn' for node field selector");
    operator.ensure(known, "not a valid selector operator");
    key.ensure(key.str() == "metadata.name", "not a valid field selector key");
    values.when(key.str() == "metadata.name").each(|value| value.is(names::dns_subdomain));
}

/// The label that divides nodes into domains.
pub(crate) fn topology_key(key: At) {
    key.when(key.is_zero()).missing("can not be empty");
    key.is(names::qualified_name);
}

/// A list of `Toleration`s.
pub(crate) fn tolerations(list: At) {
    list.each(|toleration| {
        let (key, operator, effect) =
            (toleration.field("key"), toleration.field("operator"), toleration.field("effect"));
        let value = operator.holding(&toleration.value()["value"]);
        key.optional().is(names::qualified_name);
        operator.when(key.is_zero()).ensure(
            operator.str() == "Exists",
            "operator must be Exists when `key` is empty, which means \"match all values and all keys\"",
        );
        effect
            .when(toleration["tolerationSeconds"].is_set())
            .ensure(effect.str() == "NoExecute", "effect must be 'NoExecute' when `tolerationSeconds` is set");
        match operator.str() {
            "Equal" | "" => _ = value.is_joined(names::label_value, ";"),
            "Exists" => value.optional().invalid("value must be empty when `operator` is 'Exists'"),
            _ => operator.unsupported(&["Equal", "Exists"]),
        }
        effect.optional().one_of(EFFECTS);
    });
}

/// A list of `Taint`s.
pub(crate) fn taints(list: At) {
    let mut seen = FxHashSet::default();
    list.each(|taint| {
        let key = taint.field("key").is(names::qualified_name);
        taint.field("value").is_joined(names::label_value, ";");
        taint.field("effect").required().one_of(EFFECTS);
        let repeated = !seen.insert((key.str(), taint.value()["effect"].str()));
        taint.when(repeated).duplicate_because("taints must be unique by key and effect pair");
    });
}
