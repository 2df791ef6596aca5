//! Role and ClusterRole.

use coracle_object::selector::Selector;
use coracle_object::{Value, names};

use crate::check::{At, labels, metadata};
use crate::{Kind, Write};

pub(super) static ROLE: Kind = Kind { name: "Role", ..EITHER };
pub(super) static CLUSTER_ROLE: Kind = Kind { name: "ClusterRole", ..EITHER };

const EITHER: Kind = Kind {
    validate_create: validate,
    validate_update: |role, write| {
        validate(role, write);
        validate(role, write);
        metadata::standard_update(role);
    },
    ..super::BASE
};

fn validate(role: At, write: &Write) {
    metadata::standard(role, names::path_segment);
    role.field("rules").each(|each| rule(each, write.namespaced));
    let selectors = role.field_if_any("aggregationRule").if_set().field("clusterRoleSelectors");
    selectors.required_because("at least one clusterRoleSelector required if aggregationRule is non-nil").each(
        |selector| {
            selector.with(labels::selector);
            selector
                .when(Selector::from_label_selector(&selector).is_err())
                .invalid_as(Value::Null, "invalid label selector.");
        },
    );
}

fn rule(rule: At, namespaced: bool) {
    rule.field("verbs").required_because("verbs must contain at least one value");
    let urls = rule.field("nonResourceURLs");
    if urls.is_zero() {
        rule.field("apiGroups").required_because("resource rules must supply at least one api group");
        rule.field("resources").required_because("resource rules must supply at least one resource");
    } else {
        urls.ensure(!namespaced, "namespaced rules cannot apply to non-resource URLs").ensure(
            ["apiGroups", "resources", "resourceNames"].iter().all(|name| rule[*name].is_zero()),
            "rules cannot apply to both regular resources and non-resource URLs",
        );
    }
}
