//! A `PodSpec`, in a Pod or in a template.

use coracle_object::pods::is_mirror;
use coracle_object::{Value, names};
use rustc_hash::FxHashSet;

use super::container::{self, Surroundings};
use super::{affinity, dns, names_in, os, resources, security, spread, volume};
use crate::check::{At, labels, placement};

/// `pod` is `None` in a template.
pub(super) fn validate(spec: At, pod: Option<At>) {
    let volumes = volume::volumes(spec.field("volumes"), pod.map_or("", |pod| pod.value().meta().name()));
    let claims = names_in(&spec.value()["resourceClaims"]).filter(|name| !name.is_empty()).collect();
    let around = Surroundings { spec: spec.value(), volumes, claims };
    match pod.filter(|pod| is_mirror(pod)) {
        Some(pod) => {
            spec.field("resourceClaims").each(|_| pod.under("").forbidden("static pods do not support resource claims"))
        }
        None => spec.field("resourceClaims").with(resource_claims),
    };
    container::all(spec, &around);
    resources::of_pod(spec, &around.claims);
    spec.field("containers").when(spec["hostNetwork"].bool()).each(|at| host_network_ports(at, pod.is_some()));
    spec.field("restartPolicy").required().one_of(&["Always", "OnFailure", "Never"]);
    spec.field("dnsPolicy").required().one_of(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    spec.field("nodeSelector").with(labels::labels);
    security::of_pod(spec);
    spec.field("affinity").if_set().with(affinity::validate);
    dns::config(spec.field("dnsConfig"), spec["dnsPolicy"] == "None");
    spec.field("readinessGates").each(|gate| gate.field("conditionType").is(names::qualified_name));
    spec.field("schedulingGates").with(scheduling_gates);
    spec.field("topologySpreadConstraints").optional().with(spread::validate);
    os::host_processes(spec);
    security::user_namespace(spec);
    spec.field("serviceAccountName").optional().is(names::dns_subdomain);
    spec.field("nodeName").optional().is(names::dns_subdomain);
    spec.field("activeDeadlineSeconds").if_set().between(1, i32::MAX.into());
    spec.field("hostnameOverride").if_set().with(|name| hostname_override(name, &spec));
    spec.field("hostname").optional().is(names::dns_label);
    spec.field("subdomain").optional().is(names::dns_label);
    spec.field("tolerations").with(placement::tolerations);
    spec.field("hostAliases").each(dns::host_alias);
    spec.field("priorityClassName").optional().is(names::dns_subdomain);
    spec.field("runtimeClassName").if_set().is(names::dns_subdomain);
    spec.field("preemptionPolicy").if_set().required().one_of(&["PreemptLowerPriority", "Never"]);
    spec.field("overhead").optional().with(resources::overhead);
    spec.when(spec["os"].is_set()).with(os::validate);
}

fn hostname_override(name: At, spec: &Value) {
    for field in ["setHostnameAsFQDN", "hostNetwork"].into_iter().filter(|field| spec[*field].bool()) {
        name.forbidden(format_args!("may not be specified when {field} is true"));
    }
    name.at_most_bytes(64).is(names::dns_subdomain);
}

fn resource_claims(claims: At) {
    const SOURCES: [&str; 2] = ["resourceClaimName", "resourceClaimTemplateName"];
    let mut seen = FxHashSet::default();
    claims.each(|claim| {
        claim.field("name").required().passes(|name| name.unique_in(&mut seen)).is(names::dns_label);
        match claim.count_set(&SOURCES) {
            0 => claim.invalid("must specify one of: `resourceClaimName`, `resourceClaimTemplateName`"),
            1 => {}
            _ => claim.invalid("at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified"),
        }
        for source in SOURCES {
            claim.field(source).if_set().is(names::dns_subdomain);
        }
    });
}

/// A template may leave the host's port to the Pod's defaults.
fn host_network_ports(container: At, is_pod: bool) {
    container.field("ports").each(|port| {
        let host_port = port.field("hostPort").when(is_pod || port["hostPort"].is_set());
        let matches = host_port.int() == port["containerPort"].int();
        host_port.ensure(matches, "must match `containerPort` when `hostNetwork` is true");
    });
}

fn scheduling_gates(gates: At) {
    let mut seen = FxHashSet::default();
    gates.each(|gate| gate.field("name").unnamed().is(names::qualified_name).unique_in(&mut seen));
}
