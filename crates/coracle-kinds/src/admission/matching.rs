//! Which requests a webhook or a policy applies to.

use coracle_cel::{Environment, Purpose};
use coracle_object::{Value, names};
use rustc_hash::FxHashSet;

use crate::check::{At, labels};
use crate::group::TypeDefault;

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("admissionregistration.v1.MatchResources", default_selectors),
    ("admissionregistration.v1beta1.MatchResources", default_selectors),
    ("admissionregistration.v1alpha1.MatchResources", default_selectors),
    ("admissionregistration.v1.RuleWithOperations", default_scope),
    ("admissionregistration.v1.NamedRuleWithOperations", default_scope),
    ("admissionregistration.v1beta1.NamedRuleWithOperations", default_scope),
    ("admissionregistration.v1alpha1.NamedRuleWithOperations", default_scope),
];

fn default_scope(rule: &mut Value) {
    rule.set_default("scope", "*");
}

pub(super) fn default_selectors(holder: &mut Value) {
    holder.set_default("matchPolicy", "Equivalent");
    holder.set_default("namespaceSelector", Value::empty_map());
    holder.set_default("objectSelector", Value::empty_map());
}

/// A `MatchResources`.
pub(super) fn resources(matched: At) {
    matched.field("matchPolicy").one_of(&["Equivalent", "Exact"]);
    matched.field("namespaceSelector").with(labels::selector);
    matched.field("objectSelector").with(labels::selector);
    matched.field("resourceRules").each(rule);
    matched.field("excludeResourceRules").each(rule);
}

pub(super) fn rule(rule: At) {
    let mut seen = FxHashSet::default();
    rule.field_if_any("resourceNames").each(|name| name.is(names::path_segment).unique_in(&mut seen));
    let listed = |name, plural| rule.field(name).required().with(|list| _ = list.unless_wildcard(plural));
    listed("operations", "operations").each(|verb| verb.one_of(&["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]));
    listed("apiGroups", "API groups");
    listed("apiVersions", "API versions").each(|version| version.required());
    rule.field("resources").required().with(resource_patterns);
    rule.field("scope").one_of(&["*", "Cluster", "Namespaced"]);
}

/// No entry may repeat what an earlier wildcard covers.
fn resource_patterns(patterns: At) {
    let mut earlier = FxHashSet::default();
    for pattern in patterns.items().map(At::required) {
        let Some((resource, part)) = pattern.str().split_once('/') else { continue };
        for (resource, part) in [(resource, "*"), ("*", part)].into_iter().filter(|wider| earlier.contains(wider)) {
            pattern.invalid(format_args!("if '{resource}/{part}' is present, must not specify {}", pattern.str()));
        }
        earlier.insert((resource, part));
    }
    patterns.ensure(
        patterns.items().len() == 1 || !earlier.contains(&("*", "*")),
        "if '*/*' is present, must not specify other resources",
    );
    // Upstream lets a wildcard pass if it comes after the plain names.
    let mut plain = patterns.strings().rev().filter(|pattern| !pattern.is_empty() && !pattern.contains('/'));
    patterns.ensure(
        plain.next() == Some("*") || plain.all(|pattern| pattern != "*"),
        "if '*' is present, must not specify other resources without subresources",
    );
}

pub(super) fn conditions(conditions: At, has_params: bool) {
    let mut seen = FxHashSet::default();
    let mut environment = Environment::in_release(conditions.release(), has_params);
    for condition in conditions.at_most_items(64).items() {
        let expression = condition.field("expression");
        expression
            .not_blank("")
            .compiles(expression.str().trim(), |source| environment.compile(source, Purpose::Condition));
        condition.field("name").required().is(names::qualified_name).unique_in(&mut seen);
    }
}
