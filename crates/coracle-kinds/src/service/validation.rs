//! The rules and warnings of a Service whose allocations have been made.

use coracle_object::{Value, names, value};
use coracle_release::Gate;
use rustc_hash::FxHashSet;

use super::{Port, Spec, endpoints, families};
use crate::check::{At, addresses, labels, ports};

const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";
const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const ONLY_LOAD_BALANCERS: &str = "may only be used when `type` is 'LoadBalancer'";

pub(super) fn validate(service: At) {
    let (spec, annotations) = (service.field("spec"), service.down("metadata.annotations"));
    let typed = Spec(spec.value());
    annotations.key(TOPOLOGY_MODE).if_set().when(annotations[TOPOLOGY_HINTS].is_set()).ensure(
        annotations[TOPOLOGY_MODE] == annotations[TOPOLOGY_HINTS],
        format_args!("must match annotations[{TOPOLOGY_HINTS}] when both are specified"),
    );
    let ports = spec.field("ports");
    ports.when(typed.has_address() && !typed.is_headless()).required();
    spec.field("clusterIPs")
        .index(0)
        .when(typed.has_node_ports() && typed.is_headless())
        .invalid(format_args!("may not be set to 'None' for {} services", typed.service_type()));
    spec.when(!typed.has_address()).with(external_name);
    let mut port_names = FxHashSet::default();
    ports.each(|port| {
        let name = port.field("name");
        name.when(ports.items().len() > 1).required();
        name.optional().is(names::dns_label).unique_in(&mut port_names);
        port.field("port").with(ports::number);
        port.field("protocol").one_of(ports::PROTOCOLS);
        port.field("targetPort").with(ports::number_or_name);
        port.field("appProtocol").if_set().is(names::qualified_name);
    });
    spec.field("selector").with(labels::labels);
    spec.field("sessionAffinity").one_of(&["ClientIP", "None"]);
    let timeout =
        spec.down("sessionAffinityConfig.clientIP.timeoutSeconds").when(spec["sessionAffinity"] == "ClientIP");
    timeout.ensure((1..=86400).contains(&timeout.int()), "must be greater than 0 and less than 86400");
    spec.when(typed.has_address()).with(families::validate);
    spec.field("externalIPs").each(endpoints::routable_ip);
    spec.field("type").one_of(&["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    ports.when(typed.service_type() == "ClusterIP").each(|port| {
        port.field("nodePort").optional().forbidden("may not be used when `type` is 'ClusterIP'");
    });
    distinct_ports(ports);
    source_ranges(spec, annotations.key(SOURCE_RANGES));
    spec.field("allocateLoadBalancerNodePorts").if_set().when(!typed.is_load_balancer()).forbidden(ONLY_LOAD_BALANCERS);
    load_balancer_class(spec);
    external_traffic(spec);
    spec.field("internalTrafficPolicy").if_set().one_of(&["Cluster", "Local"]);
    let distribution = spec.field("trafficDistribution").if_set();
    let known = if distribution.may_use(Gate::PreferSameTrafficDistribution) { 3 } else { 1 };
    distribution.one_of(&["PreferClose", "PreferSameZone", "PreferSameNode"][..known]);
}

fn external_name(spec: At) {
    let lists = ["clusterIPs", "ipFamilies"].map(|name| spec.field(name).optional());
    for field in lists.into_iter().chain([spec.field("ipFamilyPolicy").if_set()]) {
        field.forbidden("may not be set for ExternalName services");
    }
    let name = spec.field("externalName");
    let without_root = Value::from(name.str().strip_suffix('.').unwrap_or(name.str()));
    name.holding(&without_root).required().is(names::dns_subdomain);
}

fn distinct_ports(ports: At) {
    let mut seen = FxHashSet::default();
    for port in ports.items() {
        let typed = Port(port.value());
        port.field("nodePort").optional().when(!seen.insert((typed.protocol(), typed.node_port()))).duplicate();
    }
    seen.clear();
    for port in ports.items() {
        let typed = Port(port.value());
        if !seen.insert((typed.protocol(), typed.number())) {
            port.holding(&value!({ "protocol": typed.protocol(), "port": typed.number() })).duplicate();
        }
    }
}

fn source_ranges(spec: At, annotation: At) {
    let padded_cidr = |at: At, text: &str| _ = at.holding(&text.trim().into()).with(addresses::legacy_cidr);
    let field = spec.field("loadBalancerSourceRanges").named("LoadBalancerSourceRanges");
    let given = if field.is_zero() { annotation.if_set() } else { field };
    given.when(!Spec(&spec).is_load_balancer()).forbidden(ONLY_LOAD_BALANCERS);
    field.each(|range| padded_cidr(range, range.str()));
    if field.is_zero() && !annotation.str().trim().is_empty() {
        annotation.str().split(',').for_each(|range| padded_cidr(annotation, range));
    }
}

pub(super) fn load_balancer_class(spec: At) {
    let class = spec.field("loadBalancerClass").if_set();
    if Spec(&spec).is_load_balancer() {
        class.is(names::qualified_name);
    } else {
        class.forbidden(ONLY_LOAD_BALANCERS);
    }
}

fn external_traffic(spec: At) {
    let (policy, health) = (spec.field("externalTrafficPolicy"), spec.field("healthCheckNodePort"));
    if Spec(&spec).is_reached_from_outside() {
        policy.one_of(&["Cluster", "Local"]);
    } else {
        policy.optional().invalid("may only be set for externally-accessible services");
    }
    if Spec(&spec).has_health_check() {
        health.required().with(ports::number);
    } else {
        health
            .optional()
            .invalid("may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'");
    }
}

pub(super) fn warn(service: At) {
    let spec = service.field("spec");
    let typed = Spec(spec.value());
    service
        .when(service.meta().annotation(TOPOLOGY_HINTS).is_some())
        .warn_plainly(format_args!("annotation {TOPOLOGY_HINTS} is deprecated, please use {TOPOLOGY_MODE} instead"));
    let is_common = spec.has(Gate::AmbiguousAddressWarnings);
    let [ip_warnings, cidr_warnings]: [fn(At); 2] =
        if is_common { [addresses::ip_warnings, addresses::cidr_warnings] } else { [addresses::parser_warnings; 2] };
    spec.field("clusterIPs").each(ip_warnings);
    let (balancer_ip, external_ips) = (spec.field("loadBalancerIP").optional(), spec.field("externalIPs").optional());
    if typed.is_headless() {
        balancer_ip.warn_plainly("spec.loadBalancerIP is ignored for headless services");
        external_ips.warn_plainly("spec.externalIPs is ignored for headless services");
        spec.when(spec["sessionAffinity"] != "None")
            .warn_plainly("spec.SessionAffinity is ignored for headless services");
    }
    external_ips
        .when(spec.has(Gate::ExternalIPsDeprecated) && typed.has_address() && !typed.is_headless())
        .warn_plainly("spec.externalIPs is deprecated and may no longer be implemented in some clusters");
    external_ips.each(ip_warnings);
    balancer_ip.with(ip_warnings);
    spec.field("loadBalancerSourceRanges").each(cidr_warnings);
    spec.field("trafficDistribution")
        .when(spec["trafficDistribution"] == "PreferClose" && spec.has(Gate::PreferCloseDeprecated))
        .warn(r#""PreferClose" is deprecated; use "PreferSameZone""#);
    if typed.has_address() {
        spec.field("externalName")
            .optional()
            .warn_plainly(r#"spec.externalName is ignored when spec.type is not "ExternalName""#);
    } else {
        external_ips.warn_plainly(r#"spec.externalIPs is ignored when spec.type is "ExternalName""#);
    }
}
