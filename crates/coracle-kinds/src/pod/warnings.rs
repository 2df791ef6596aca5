//! What is dubious in a valid Pod or template.

mod ports;

use coracle_object::Value;
use coracle_object::text::quote;
use rustc_hash::FxHashSet;

use super::affinity::BETWEEN_PODS;
use super::profiles::{CONTAINER_APP_ARMOR, CONTAINER_SECCOMP, POD_SECCOMP, annotation_for};
use super::volume::overlaps;
use super::{PREFERRED, REQUIRED, containers};
use crate::check::resources::fractional_bytes;
use crate::check::{At, addresses, retired};
use crate::storage::claim_spec_warnings;

const USE_SECCOMP_FIELD: &str = r#"non-functional in v1.27+; use the "seccompProfile" field instead"#;
pub(super) const USE_APP_ARMOR_FIELD: &str = r#"deprecated since v1.30; use the "appArmorProfile" field instead"#;

const RETIRED_ANNOTATIONS: [(&str, &str, &str); 3] = [
    ("scheduler.alpha.kubernetes.io/critical-pod", "v1.16", "priorityClassName"),
    ("security.alpha.kubernetes.io/sysctls", "v1.11", "sysctls"),
    ("security.alpha.kubernetes.io/unsafe-sysctls", "v1.11", "sysctls"),
];

pub(super) fn warn(holder: At, is_template: bool) {
    let (spec, annotations) = (holder.field("spec"), holder.down("metadata.annotations"));
    node_choice(spec);
    for (key, since, field) in RETIRED_ANNOTATIONS.into_iter().filter(|(key, ..)| annotations[*key].is_set()) {
        annotations.key(key).warn(format_args!(r#"non-functional in {since}+; use the "{field}" field instead"#));
    }
    spec.field("volumes").each(volume).each(overlaps::warn);
    repeated(spec.field("hostAliases"), "ip");
    let pull_secrets = spec.field("imagePullSecrets").with(|list| repeated(list, "name"));
    pull_secrets.each(|secret| secret.field("name").when(secret["name"].is_zero()).warn(r#"invalid empty name """#));
    for resource in ["memory", "ephemeral-storage"] {
        spec.field("overhead").optional().key(resource).with(fractional_bytes);
    }
    if annotations[POD_SECCOMP].is_set() && spec.at("securityContext.seccompProfile").is_null() {
        annotations.key(POD_SECCOMP).warn(USE_SECCOMP_FIELD);
    }
    for container in containers(spec) {
        profile_annotations(
            annotations,
            &container,
            is_template && spec.at("securityContext.appArmorProfile").is_null(),
        );
        container.field("resources").optional().with(container_resources);
        container.field("env").with(hidden_variables);
    }
    ports::warn(spec);
    let grace = spec.field("terminationGracePeriodSeconds");
    grace.when(grace.int() < 0).warn("must be >= 0; negative values are invalid and will be treated as 1");
    for pods in BETWEEN_PODS.map(|name| spec.field("affinity").field(name)) {
        pods.field(REQUIRED).each(null_selector);
        pods.field(PREFERRED).each(|preference| null_selector(preference.field("podAffinityTerm")));
    }
    spec.down("dnsConfig.nameservers").each(addresses::ip_warnings);
    spec.field("hostAliases").each(|alias| addresses::ip_warnings(alias.field("ip")));
}

fn node_choice(spec: At) {
    for (key, entry) in spec.field("nodeSelector").entries() {
        retired::node_label(key).inspect(|advice| entry.warn(advice));
    }
    let nodes = spec.down("affinity.nodeAffinity");
    nodes.field(REQUIRED).field("nodeSelectorTerms").each(retired::node_selector_term);
    nodes.field(PREFERRED).each(|preference| retired::preferred_node_selector_term(preference.field("preference")));
    spec.field("topologySpreadConstraints").each(|constraint| {
        retired::node_label_key(constraint.field("topologyKey"));
        null_selector(constraint);
    });
}

fn null_selector(holder: At) {
    holder
        .field("labelSelector")
        .when(holder["labelSelector"].is_null())
        .warn("a null labelSelector results in matching no pod");
}

fn volume(volume: At) {
    retired::volume_source(volume);
    volume.field("ephemeral").if_set().down("volumeClaimTemplate.spec").with(claim_spec_warnings);
}

fn repeated(list: At, field: &'static str) {
    let mut seen = FxHashSet::default();
    for value in list.items().map(|item| item.field(field)).filter(|value| !seen.insert(value.str())) {
        value.warn(format_args!("duplicate {field} {}", quote(value.str())));
    }
}

fn profile_annotations(annotations: At, container: &Value, about_app_armor: bool) {
    let profiles = [
        (true, CONTAINER_SECCOMP, "seccompProfile", USE_SECCOMP_FIELD),
        (about_app_armor, CONTAINER_APP_ARMOR, "appArmorProfile", USE_APP_ARMOR_FIELD),
    ];
    for (applies, prefix, field, advice) in profiles {
        if let Some((key, _)) = annotation_for(&annotations, prefix, container) {
            annotations.key(&key).when(applies && container["securityContext"][field].is_null()).warn(advice);
        }
    }
}

fn container_resources(resources: At) {
    for name in ["memory", "ephemeral-storage"] {
        resources.field("limits").key(name).with(fractional_bytes);
        resources.field("requests").key(name).with(fractional_bytes);
    }
}

/// A later definition may build on an earlier one, as in `PATH=$(PATH):/bin`.
fn hidden_variables(list: At) {
    let mut seen = FxHashSet::default();
    for variable in list.items().filter(|variable| !seen.insert(variable.value()["name"].str())) {
        let (name, value) = (variable["name"].str(), variable["value"].str());
        let reference = format!("$({name})");
        variable
            .when(value == reference || !value.contains(&reference))
            .warn(format_args!("hides previous definition of {}, which may be dropped when using apply", quote(name)));
    }
}
