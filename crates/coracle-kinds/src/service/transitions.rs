//! What an update of a Service keeps, drops and may not change.

use coracle_object::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Spec;
use crate::check::At;

/// A manifest that is applied again lacks what the server allocated, and must not lose it.
pub(super) fn keep_allocated(spec: &mut Value, old: &Value) {
    let sent = spec.clone();
    let both = |holds: fn(Spec) -> bool| holds(Spec(&sent)) && holds(Spec(old));
    if both(|spec| spec.has_address()) {
        spec.set_default("clusterIP", &old["clusterIP"]);
        spec.set_default("clusterIPs", &old["clusterIPs"]);
    }
    if both(|spec| spec.wants_node_ports()) {
        let asked: FxHashSet<_> = Spec(&sent).node_ports().collect();
        let free = Spec(old).ports().filter(|port| port.node_port() != 0 && !asked.contains(&port.node_port()));
        let by_name: FxHashMap<_, _> = free.map(|port| (port.name(), port.node_port())).collect();
        spec.edit("ports", |ports| {
            ports.edit_items(|port| port.set_default("nodePort", by_name.get(port["name"].str()).copied()));
        });
    }
    if both(|spec| spec.has_health_check()) {
        spec.set_default("healthCheckNodePort", &old["healthCheckNodePort"]);
    }
}

/// Old clients know only `clusterIP`, so `clusterIPs` follows it unless it was changed too.
pub(super) fn follow_cluster_ip(spec: &mut Value, old: &Value) {
    if spec["clusterIP"] == old["clusterIP"] {
        spec.set_default("clusterIPs", &old["clusterIPs"]);
    } else if spec["clusterIPs"] == old["clusterIPs"] {
        spec.set("clusterIPs", spec["clusterIP"].as_str().map(|address| vec![address]).map(Value::from));
    }
}

/// A change of type takes away the fields of the old type, unless the same update also changed them.
pub(super) fn drop_what_the_type_no_longer_needs(service: &mut Value, old: &Value) {
    type Needs = fn(Spec) -> bool;
    const GROUPS: [(Needs, &[&str]); 7] = [
        (|spec| spec.has_address(), &["clusterIP", "clusterIPs"]),
        (|spec| spec.has_address(), &["ipFamilies"]),
        (|spec| spec.has_address(), &["ipFamilyPolicy"]),
        (|spec| spec.has_health_check(), &["healthCheckNodePort"]),
        (|spec| spec.is_load_balancer(), &["allocateLoadBalancerNodePorts"]),
        (|spec| spec.is_load_balancer(), &["loadBalancerClass"]),
        (|spec| spec.is_reached_from_outside(), &["externalTrafficPolicy"]),
    ];
    let (new, old) = (service["spec"].clone(), &old["spec"]);
    let ends = |needs: Needs| needs(Spec(old)) && !needs(Spec(&new));
    service.edit("spec", |spec| {
        for (needs, fields) in GROUPS {
            if ends(needs) && fields.iter().all(|name| new[*name] == old[*name]) {
                fields.iter().for_each(|name| spec.set(name, Value::Null));
            }
        }
        if ends(|spec| spec.has_node_ports()) {
            let had: FxHashSet<_> = Spec(old).node_ports().collect();
            if Spec(&new).node_ports().all(|port| had.contains(&port)) {
                spec.edit("ports", |ports| ports.edit_items(|port| port.set("nodePort", Value::Null)));
            }
        }
    });
    if !Spec(&new).is_load_balancer() {
        service.set_at("status.loadBalancer", Value::empty_map());
    }
}

/// A second family may come and go, and nothing else changes. The families of a headless Service are free.
fn addresses_stay(spec: At) {
    const FIXED: &str = "may not change once set";
    let (addresses, families) = (spec.field("clusterIPs"), spec.field("ipFamilies"));
    let changed_places = |list: At| {
        let pairs = list.value().items().iter().zip(list.old().items()).enumerate();
        pairs.filter(|(_, (new, old))| new != old).map(|(index, _)| index).collect::<Vec<_>>()
    };
    addresses
        .when(addresses.is_zero() && !addresses.old().is_zero())
        .under("[0]")
        .invalid("primary clusterIP can not be unset");
    for index in changed_places(addresses) {
        addresses.under(&format!("[{index}]")).invalid(FIXED);
    }
    let is_headless = Spec(&spec).is_headless() || Spec(spec.old()).is_headless();
    let shown = if families.len() == families.old().items().len() { families.value() } else { addresses.value() };
    for _ in changed_places(families) {
        families.when(!is_headless).under("[0]").invalid_as(shown, FIXED);
    }
}

pub(super) fn validate(spec: At) {
    let both = |holds: fn(Spec) -> bool| holds(Spec(&spec)) && holds(Spec(spec.old()));
    spec.when(both(|spec| spec.has_address())).with(addresses_stay);
    let class = spec.field("loadBalancerClass");
    class.when(both(|spec| spec.is_load_balancer())).if_changed().invalid("may not change once set");
    super::validation::load_balancer_class(spec);
    spec.field("healthCheckNodePort")
        .when(both(|spec| spec.has_health_check()))
        .if_changed()
        .forbidden("field is immutable");
}
